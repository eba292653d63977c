"""Post-edit a document with its references, and compare static with adapted BLEU."""

from absl import flags as absl_flags

from seq2seq_online.cli.shared_flags import DATA, define_model, define_path, define_set
from seq2seq_online.corpus import read_pairs
from seq2seq_online.errors import ConfigError
from seq2seq_online.export_folder import Export
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.settings import parse_overrides
from seq2seq_online.startup import start_tensorflow


def define(flags: absl_flags.FlagValues) -> None:
    define_model(flags)
    define_path(flags, "data", f"the document, in order: {DATA}")
    define_path(flags, "output_dir", "for the hypotheses, result.json and the plot")
    learner = "one of the export's learners, or none; by default, the one chosen at export"
    absl_flags.DEFINE_string("learner", None, learner, flags)
    define_set(flags, "learning_rate=0.002")


def run(flags: absl_flags.FlagValues) -> None:
    export, settings = Export.find(flags.model), parse_overrides(flags.set)
    if flags.learner == "none" and settings:
        raise ConfigError("--learner=none has no settings. Leave out --set.")
    learner = None if flags.learner == "none" else LearnerChoice.of(export, flags.learner, settings)
    pairs = read_pairs(flags.data, export.languages)
    flags.output_dir.mkdir(parents=True, exist_ok=True)

    start_tensorflow(own_process=True)
    from seq2seq_online.experiments.report import summary, write_report
    from seq2seq_online.experiments.simulate import simulate

    with Translator(export, learner) as translator:
        simulation = simulate(translator, pairs)
    plot = write_report(simulation, flags.output_dir)
    print(f"{summary(simulation)}\nplot          {plot}")
