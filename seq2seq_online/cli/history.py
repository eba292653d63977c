"""List a state folder's edits and terms, or write them as a translation memory or a glossary.

Each line is an edit's id, time, source and target, and its context if it has one, between tabs.
A term's has an empty context, and then `term: use`, `term: forbid` or `term: remove`. The oldest
comes first.
"""

import re
import sys
from contextlib import suppress
from pathlib import Path

from seq2seq_online.artifact.folder import Export
from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.corpus import Report, Translation, write_pairs, write_terms
from seq2seq_online.errors import ModelError
from seq2seq_online.formats import aligned
from seq2seq_online.runtime.glossaries import in_force
from seq2seq_online.runtime.state.folder import check_pair, read_journal
from seq2seq_online.runtime.state.journal import Journal
from seq2seq_online.storage.permissions import written_privately

# What would break a line or a column, or steer a terminal; and the escape character itself.
_ESCAPED = re.compile(r"[\\\x00-\x1f\x7f-\x9f\u2028\u2029]")


def define(flags: Flags) -> None:
    flags.add_path("state_dir", "a state folder, which may be in use", required=True)
    formats = "a .tmx, .tsv, .csv or .jsonl file to write, or a prefix for line-aligned files"
    flags.add_path("output", formats)
    flags.add_bool("terms", "only the terms; --output is then a glossary, such as a .tbx file")
    flags.add_path("model", "not needed: the edits outlive their model")


def run(flags: Flags) -> None:
    if flags.model:
        with suppress(ModelError):  # it may be gone
            check_pair(Export.find(flags.model), flags.state_dir.absolute())
    with read_journal(flags.state_dir) as journal:
        if not flags.output:
            _list(journal, flags.terms)
        elif flags.terms:
            _write_glossary(journal, flags.output)
        else:
            _write_memory(journal, flags.output, flags.state_dir)


def _list(journal: Journal, only_terms: bool) -> None:
    for entry in journal.changes():
        cells = [str(entry.id), entry.time, entry.source, entry.target]
        if entry.kind:
            cells += ["", f"term: {entry.kind}"]
        elif only_terms:
            continue
        elif entry.context:
            cells.append(entry.context)
        sys.stdout.buffer.write(("\t".join(map(_escaped, cells)) + "\n").encode())


def _write_glossary(journal: Journal, output: Path) -> None:
    terms = in_force(journal.terms())
    with written_privately(output):
        write_terms(terms, output, journal.languages)
    print(f"written: {len(terms)}")


def _write_memory(journal: Journal, output: Path, state_dir: Path) -> None:
    entries, report = journal.entries(), Report("written")
    report.used = len(entries)
    pairs = (Translation(*entry.texts) for entry in entries)
    with written_privately(output, *aligned.outputs(output, journal.languages)):
        write_pairs(pairs, output, journal.languages, state_dir, report)
    print(report)
    if in_force(journal.terms()):
        print("The terms are not in it. Write them with --terms.", file=sys.stderr)


def _escaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
