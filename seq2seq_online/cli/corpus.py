"""Count a corpus's pairs, say what was skipped and why, and convert it."""

from absl import flags as absl_flags

from seq2seq_online.cli.shared_flags import DATA, define_languages, define_path
from seq2seq_online.corpus import survey


def define(flags: absl_flags.FlagValues) -> None:
    define_path(flags, "data", DATA)
    define_languages(flags)
    formats = "a .tmx, .tsv, .csv or .jsonl file to convert to, or a prefix for line-aligned files"
    define_path(flags, "output", formats, required=False)
    absl_flags.DEFINE_bool("keep_unreviewed", False, "use unreviewed targets and rows too", flags)


def run(flags: absl_flags.FlagValues) -> None:
    print(survey(flags.data, flags.languages, flags.output, keep_unreviewed=flags.keep_unreviewed))
