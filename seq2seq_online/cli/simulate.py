"""Post-edit a document with its references, and compare the static and adapted systems."""

from absl import flags as absl_flags

from seq2seq_online.artifact.folder import Export
from seq2seq_online.cli.shared_flags import (
    DATA,
    define_glossary,
    define_model,
    define_path,
    define_set,
    read_glossary,
)
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.corpus import read_pairs, reporting
from seq2seq_online.errors import ConfigError
from seq2seq_online.files import check_output
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.startup import start_tensorflow


def define(flags: absl_flags.FlagValues) -> None:
    define_model(flags)
    define_path(flags, "data", f"the document, in order: {DATA}")
    define_path(flags, "output_dir", "for the hypotheses, result.json, the plot and report.html")
    held_out = "other text, translated before and after, to measure what was forgotten"
    define_path(flags, "held_out", held_out, required=False)
    define_glossary(flags, "terms that both systems obey, for this run")
    learner = "one of the export's learners, or none; by default, the one chosen at export"
    absl_flags.DEFINE_string("learner", None, learner, flags)
    define_set(flags, "learning_rate=0.002")


def run(flags: absl_flags.FlagValues) -> None:
    export, settings = Export.find(flags.model), parse_overrides(flags.set)
    if flags.learner == "none" and settings:
        raise ConfigError("--learner=none has no settings. Leave out --set.")
    if flags.learner == "none" and flags.held_out:
        raise ConfigError("--learner=none forgets nothing. Leave out --held_out.")
    learner = None if flags.learner == "none" else LearnerChoice.of(export, flags.learner, settings)
    terms = read_glossary(flags.glossary, export)
    with reporting(flags.data) as report:
        pairs = read_pairs(flags.data, export.languages, report=report)
    held_out = []
    if flags.held_out:
        with reporting(flags.held_out) as report:
            held_out = read_pairs(flags.held_out, export.languages, report=report)
    flags.output_dir.mkdir(0o700, parents=True, exist_ok=True)  # it will hold the user's text
    check_output(flags.output_dir / "result.json", inputs=())

    start_tensorflow(own_process=True)
    from seq2seq_online.experiments.report import PAGE, details, summary, write_report
    from seq2seq_online.experiments.simulate import rehearse, simulate

    with Translator(export, learner) as translator:
        rehearse(translator)
        simulation = simulate(translator, pairs, held_out, terms)
    plot = write_report(simulation, flags.output_dir)
    print(f"{summary(simulation)}\n\n{details(simulation)}\n")
    print(f"plot          {plot}\nreport        {flags.output_dir / PAGE}")
