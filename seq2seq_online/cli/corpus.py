"""Count a corpus's pairs, say what was skipped and why, and convert it."""

from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.corpus import survey


def define(flags: Flags) -> None:
    flags.add_data("data", "the pairs", required=True)
    flags.add_languages(required=True)
    formats = "a .tmx, .tsv, .csv or .jsonl file to convert to, or a prefix for line-aligned files"
    flags.add_path("output", formats)
    flags.add_bool("keep_unreviewed", "use unreviewed targets and rows too")


def run(flags: Flags) -> None:
    print(survey(flags.data, flags.languages, flags.output, keep_unreviewed=flags.keep_unreviewed))
