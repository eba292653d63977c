"""Fetch a pretrained model and real text, and watch the model learn from corrections."""

from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.errors import ConfigError

_MODEL = "google-t5/t5-small"


def define(flags: Flags) -> None:
    text = "for the text, the model and the plot; a second run reuses them"
    flags.add_path("output_dir", text, default="demo")
    flags.add_pretrained(f"in place of {_MODEL}")
    flags.add_languages()
    flags.add_bool("from_scratch", "train a small model instead, by default for en,es, not en,fr")


def run(flags: Flags) -> None:
    if flags.from_scratch and flags.pretrained is not None:
        raise ConfigError("Give either --from_scratch or --pretrained.")
    from seq2seq_online.experiments.demo import pretrained_demo, training_demo  # slow to import

    if flags.from_scratch:
        print(training_demo(flags.output_dir, flags.languages or ("en", "es")))
    else:
        source = _MODEL if flags.pretrained is None else flags.pretrained
        print(pretrained_demo(flags.output_dir, source, flags.languages or ("en", "fr")))
