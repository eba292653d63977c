"""List a state folder's edits, or write them as a translation memory.

Each line is an edit's id, time, source and target, and its context if it has one, between tabs.
The oldest comes first.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from absl import flags as absl_flags

from seq2seq_online.cli.shared_flags import define_path
from seq2seq_online.corpus import Report, Translation, write_pairs
from seq2seq_online.formats import aligned
from seq2seq_online.runtime.state.folder import read_journal
from seq2seq_online.storage.permissions import make_private

# What would break a line or a column, or steer a terminal; and the escape character itself.
_ESCAPED = re.compile(r"[\\\x00-\x1f\x7f-\x9f\u2028\u2029]")


def define(flags: absl_flags.FlagValues) -> None:
    define_path(flags, "state_dir", "a state folder, which may be in use")
    formats = "a .tmx, .tsv, .csv or .jsonl file, or a prefix for line-aligned files"
    define_path(flags, "output", formats, required=False)
    define_path(flags, "model", "not needed: the edits outlive their model", required=False)


def run(flags: absl_flags.FlagValues) -> None:
    with read_journal(flags.state_dir) as journal:
        entries, languages = journal.entries(), journal.languages
    if flags.output:
        report = Report("written")
        report.used = len(entries)
        pairs = (Translation(*entry.texts) for entry in entries)
        with _new_files_private():
            write_pairs(pairs, flags.output, languages, flags.state_dir, report)
        for file in flags.output, *aligned.outputs(flags.output, languages):
            if file.is_file():  # one that was there already has kept its mode
                make_private(file)
        print(report)
        return
    for entry in entries:
        cells = [str(entry.id), entry.time, entry.source, entry.target]
        cells += [entry.context] if entry.context else []
        sys.stdout.buffer.write(("\t".join(map(_escaped, cells)) + "\n").encode())


@contextmanager
def _new_files_private() -> Iterator[None]:
    usual = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(usual)


def _escaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
