"""Reading a memory's journal, whether or not its model is loaded.

Open pages ask every few seconds. If that loaded models, idle pages would push out busy ones'.
"""

from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from seq2seq_online.errors import ModelError
from seq2seq_online.grammar.terms import Term
from seq2seq_online.runtime.results import Edit, TermChange
from seq2seq_online.runtime.state.folder import JOURNAL, stored_journal
from seq2seq_online.server.store.memories import Memories

_COPIES_KEPT = 16
# By id and target: True if somebody undid the edit, False if `carry`'s new model refused it.
Withdrawn = dict[tuple[str | None, str], bool]


class Journals:
    def __init__(self, memories: Memories) -> None:
        self._translators, self._folder = memories.opened, memories.folder_of
        self._copy = lru_cache(_COPIES_KEPT)(_read)

    def edits(self, part: int, id: str | None = None, last: int | None = None) -> list[Edit]:
        """As `Translator.history`."""
        if translator := self._translators.get(part):
            with suppress(ModelError):  # it has been unloaded
                return translator.history(id, last)
        try:
            stat = (self._folder(part) / JOURNAL).stat()
        except FileNotFoundError:  # it has never been loaded
            return []
        edits = self._copy(self._folder(part), (stat.st_mtime_ns, stat.st_size)).get(id, [])
        return edits[-last:] if last else edits

    def edit_count(self, part: int) -> int:
        if translator := self._translators.get(part):
            with suppress(ModelError):
                return translator.edit_count
        return len(self.edits(part))

    def terms(self, part: int) -> list[Term]:
        """Those that were added or removed, oldest first."""
        if translator := self._translators.get(part):
            with suppress(ModelError):
                return [Term(t.source, t.target, t.kind) for t in translator.term_history()]
        with stored_journal(self._folder(part)) as journal:
            return journal.terms() if journal else []

    def terms_set_aside(self, part: int) -> list[TermChange]:
        with stored_journal(self._folder(part)) as journal:
            changes = journal.withdrawn_changes() if journal else []
            return [entry.term for entry in changes if entry.kind]

    def set_aside(self, part: int) -> list[Edit]:
        """The edits that were undone, whose texts the journal keeps."""
        with stored_journal(self._folder(part)) as journal:
            return [entry.edit for entry in journal.withdrawn()] if journal else []

    def ids(self, part: int) -> set[str]:
        """Of every edit, term and call of terms, undone or not."""
        with stored_journal(self._folder(part)) as journal:
            entries = journal.changes() + journal.withdrawn_changes() if journal else []
        return {str(each.id) for each in entries} | {e.term.call for e in entries if e.kind}

    def forget(self) -> None:
        """Drops the copies, which may hold text that has been erased."""
        self._copy.cache_clear()

    def withdrawn(self, part: int) -> Withdrawn:
        with stored_journal(self._folder(part)) as journal:
            if not journal:
                return {}
            unwanted = journal.unwanted()
            return {
                (entry.id, entry.target): entry.texts in unwanted or journal.knows(entry.status)
                for entry in journal.withdrawn()
            }


def _read(folder: Path, version: object) -> dict[str | None, list[Edit]]:
    """The edits of each id, and under None all of them. `version` is for the cache."""
    edits: dict[str | None, list[Edit]] = defaultdict(list)
    with stored_journal(folder) as journal:
        for entry in journal.entries() if journal else []:
            edit = entry.edit
            edits[None].append(edit)
            edits[edit.id].append(edit)
    return edits
