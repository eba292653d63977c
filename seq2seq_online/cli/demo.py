"""Fetch a pretrained model and real text, and watch the model learn from corrections."""

from absl import flags as absl_flags

from seq2seq_online.cli.shared_flags import define_languages, define_path, define_pretrained
from seq2seq_online.errors import ConfigError

_MODEL = "google-t5/t5-small"


def define(flags: absl_flags.FlagValues) -> None:
    text = "for the text, the model and the plot; a second run reuses them"
    define_path(flags, "output_dir", text, required=False, default="demo")
    define_pretrained(flags, f"in place of {_MODEL}")
    define_languages(flags, required=False)
    scratch = "train a small model instead, by default for en,es and not en,fr"
    absl_flags.DEFINE_bool("from_scratch", False, scratch, flags)


def run(flags: absl_flags.FlagValues) -> None:
    if flags.from_scratch and flags.pretrained is not None:
        raise ConfigError("Give either --from_scratch or --pretrained.")
    from seq2seq_online.experiments.demo import pretrained_demo, training_demo  # slow to import

    if flags.from_scratch:
        print(training_demo(flags.output_dir, flags.languages or ("en", "es")))
    else:
        source = _MODEL if flags.pretrained is None else flags.pretrained
        print(pretrained_demo(flags.output_dir, source, flags.languages or ("en", "fr")))
