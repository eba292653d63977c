"""Propose terms from a memory or a state folder's edits, or list those that are stored.

A phrase is proposed if the translator changed the model's translation of it in the same way more
than once. Read the proposals, delete the rows that are no terms, and give the file to --glossary.
"""

import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from tqdm import tqdm

from seq2seq_online.api.data import reported
from seq2seq_online.api.loading import open_translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.corpus import check_terms_output, read_translations, write_terms
from seq2seq_online.corpus.reading import files_of
from seq2seq_online.errors import ConfigError, StateError
from seq2seq_online.formats.cells import guarded
from seq2seq_online.grammar.terms import Term
from seq2seq_online.runtime.glossaries import in_force
from seq2seq_online.runtime.results import Status
from seq2seq_online.runtime.state.folder import read_journal
from seq2seq_online.runtime.state.journal import Journal
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.storage.permissions import written_privately

Notes = dict[Term, dict[str, str]]

_SOURCES_AT_ONCE = 256  # between two signs of progress
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")  # would break a line, or a terminal


def define(flags: Flags) -> None:
    flags.add_model()
    flags.add_data("data", "a translation memory")
    flags.add_path("state_dir", "a state folder, which may be in use")
    flags.add_path("output", "a .tsv, .csv or .tbx file, in place of standard output")
    flags.add_int("min_count", 2, "in how many segments a phrase must have been changed", least=2)
    flags.add_bool("list", "list the terms in the model and the state folder, and propose none")


def run(flags: Flags) -> None:
    if flags.list and flags.data:
        raise ConfigError("--list proposes nothing. Leave out it or --data.")
    if not (flags.list or flags.data or flags.state_dir):
        raise ConfigError("Give --data or --state_dir to propose terms from, or --list.")
    export, edits, changes = Export.find(flags.model), [], []
    if flags.state_dir:
        with read_journal(flags.state_dir) as journal:
            export = _before_edits(flags.model, journal, flags.state_dir, or_later=flags.list)
            edits = [(entry.source, entry.target) for entry in journal.entries()]
            changes = journal.terms()
    if flags.data:
        memory = reported(read_translations, flags.data, export.languages)
        edits = [*(pair[:2] for pair in memory), *edits]
    if flags.output:
        check_terms_output(flags.output, files_of(flags.data) if flags.data else [])

    with open_translator(export) as translator:
        stored = in_force([*translator.terms(), *changes])
        if flags.list:
            notes: Notes = {term: {} for term in sorted(stored, key=lambda t: t.source.casefold())}
        else:
            notes = _proposed(translator, dict(edits), flags.min_count, stored)
    if flags.output:
        with written_privately(flags.output):
            write_terms(notes, flags.output, export.languages, notes)
    else:
        _show(notes, export)
    counted = f"{'stored' if flags.list else 'proposed'}: {len(notes)}"
    print(counted, file=sys.stdout if flags.output else sys.stderr)


def _before_edits(model: Path, journal: Journal, state_dir: Path, or_later: bool) -> Export:
    """The version that the journal starts from. One that holds its edits would repeat them."""
    newest = Export.find(model)
    versions = [newest] if newest.folder == model else Export.all_in(model)
    related = [each for each in versions if each.id == journal.export_id]
    for version in related:
        learnt = Status(*version.learnt)
        if learnt == journal.base or (or_later and journal.knows(learnt)):
            return version
    problem = "holds later edits than" if related else "is not the model of"
    raise StateError(f"{model} {problem} {state_dir}. Give the version that it was made with.")


def _proposed(
    translator: Translator, edits: Mapping[str, str], least: int, stored: Iterable[Term]
) -> Notes:
    from seq2seq_online.terms.proposals import PostEdit, propose_terms

    sources, compared, remembered = sorted(edits, key=len), {}, 0
    with tqdm(desc="translating", total=len(sources), unit="segment", delay=5) as shown:
        for start in range(0, len(sources), _SOURCES_AT_ONCE):
            batch = sources[start : start + _SOURCES_AT_ONCE]
            for source, (best, *_) in zip(batch, translator.search(batch), strict=True):
                remembered += best.match == 1 and best.text == edits[source]
                if not best.truncated:
                    compared[source] = PostEdit(source, best.text, edits[source])
            shown.update(len(batch))
    if remembered:
        print(
            f"The model remembers {remembered:,} of the {len(sources):,} translations, so those "
            "show no change. An export without them would.",
            file=sys.stderr,
        )
    return {
        each.term: {
            "changed": str(each.changed),
            "used": str(each.used),
            "occurs": str(each.occurs),
            "instead of": each.replaced,
            "example": each.example.source,
            "before": each.example.machine,
            "after": each.example.edited,
        }
        for each in propose_terms(compared.values(), translator.languages, least, stored)
    }


def _show(notes: Notes, export: Export) -> None:
    header = [*export.languages, "kind", *next(iter(notes.values()), {})]
    rows = ([*term, *map(guarded, cells.values())] for term, cells in notes.items())
    for cells in header, *rows:
        line = "\t".join(_CONTROLS.sub(" ", cell) for cell in cells)
        sys.stdout.buffer.write(f"{line}\n".encode())
