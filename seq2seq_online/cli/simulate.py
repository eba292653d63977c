"""Post-edit a document with its references, and compare the static and adapted systems."""

from seq2seq_online.api.data import reported
from seq2seq_online.artifact.folder import Export
from seq2seq_online.cli.shared_flags import Flags, read_glossary
from seq2seq_online.corpus import read_pairs
from seq2seq_online.errors import ConfigError
from seq2seq_online.files import check_output
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.startup import start_tensorflow


def define(flags: Flags) -> None:
    flags.add_model()
    flags.add_data("data", "the document, in order", required=True)
    flags.add_path("output_dir", "for the translations, result.json and report.html", required=True)
    flags.add_data("held_out", "other text, translated before and after, to see what was forgotten")
    flags.add_glossary("terms that both systems obey, this time only")
    flags.add_learner("one of the export's learners, or none")


def run(flags: Flags) -> None:
    export, settings = Export.find(flags.model), flags.overrides()
    if flags.learner == "none" and settings:
        raise ConfigError("--learner=none has no settings. Leave out --set.")
    if flags.learner == "none" and flags.held_out:
        raise ConfigError("--learner=none forgets nothing. Leave out --held_out.")
    learner = None if flags.learner == "none" else LearnerChoice.of(export, flags.learner, settings)
    terms = read_glossary(flags.glossary, export)
    pairs = reported(read_pairs, flags.data, export.languages)
    held_out = reported(read_pairs, flags.held_out, export.languages) if flags.held_out else []
    flags.output_dir.mkdir(0o700, parents=True, exist_ok=True)  # it will hold the user's text
    check_output(flags.output_dir / "result.json", inputs=())

    start_tensorflow(own_process=True)
    from seq2seq_online.experiments.pages import PAGE
    from seq2seq_online.experiments.report import details, summary, write_report
    from seq2seq_online.experiments.simulate import rehearse, simulate

    with Translator(export, learner) as translator:
        rehearse(translator)
        simulation = simulate(translator, pairs, held_out, terms)
    plot = write_report(simulation, flags.output_dir)
    print(f"{summary(simulation)}\n\n{details(simulation)}\n")
    print(f"plot          {plot}\nreport        {flags.output_dir / PAGE}")
