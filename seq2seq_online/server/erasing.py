"""Erases a client's text for good, from the records and from the memory's folder.

The records go first and the journal last, so that after a kill the same call still finds its ids.
A deletion is on record until it is whole, and the next start finishes it.
"""

import itertools
import logging
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from seq2seq_online.errors import StateError, UnknownEditError
from seq2seq_online.metrics.words import UNSPACED, script_of
from seq2seq_online.runtime.results import Erased
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.server.editing.documents import Documents
from seq2seq_online.server.editing.history import History, as_learnt
from seq2seq_online.server.replies import RequestError
from seq2seq_online.server.store.edits import Edits, asked_id
from seq2seq_online.server.store.glossaries import Glossaries
from seq2seq_online.server.store.import_jobs import Imports
from seq2seq_online.server.store.journals import Journals
from seq2seq_online.server.store.memories import Memories, Memory, is_glossary, memory_of
from seq2seq_online.server.store.records import Records, Row

_IN_MEMORY = "document IN (SELECT id FROM documents WHERE memory = ?)"
_log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """What was erased, and where its text may still be."""

    ids: list[str]
    versions: list[Path]  # that were published with it
    documents: list[str]  # whose uploaded file holds its source or its target
    edits: list[str]  # others, undone or not, with the same source or the same target

    def described(self) -> dict[str, Any]:
        held = {"versions": list(map(str, self.versions)), "documents": self.documents}
        return {"erased": self.ids, "still_in": held | {"edits": self.edits}}


class _Text(NamedTuple):
    id: str
    source: str
    target: str


class Eraser:
    def __init__(
        self,
        memories: Memories,
        records: Records,
        journals: Journals,
        history: History,
        documents: Documents,
        imports: Imports,
        glossaries: Glossaries,
    ) -> None:
        self._memories, self._records, self._glossaries = memories, records, glossaries
        self._documents, self._history, self._imports = documents, history, imports
        self._journals = journals
        try:
            records.scrub()
            for row in records("SELECT id FROM deleted_memories"):
                memories.remove_folder(row["id"])
        except StateError as error:
            _log.warning("Text that was deleted is still on the disk: %s", error)

    def delete_memory(self, id: int) -> Memory:
        memory = self._memories.delete(id)
        self._glossaries.forget_deleted()
        if is_glossary(memory["name"]):  # Weblate is waiting, so the scrub is left for later
            self._imports.forget_jobs(id)
            return memory
        self._imports.end(id)
        try:
            self._memories.remove_folder(id)
        finally:
            self._imports.forget_texts(id)
            self._scrub()
        return memory

    def delete_document(self, id: str, agreed: int | None) -> Row:
        """Its edits stay, as the memory's."""
        summary = self._documents.delete(id, agreed)
        self._scrub()
        return summary

    def erase(self, memory: int, ids: Sequence[str], documents: Sequence[str] = ()) -> Outcome:
        """Every text of these ids, and these documents with every edit that was made in them.

        An id is an edit's, or that of one or all of a call's changes of terms. It is erased in
        every language pair that has it.
        """
        first, *others = self._memories.parts_of(memory)
        plan, ids_left, documents_left = {}, set(ids), set(documents)
        for part in [first, *others] if others else []:
            known = self._journals.ids(part) | {text.id for text in self._recorded(part)}
            own_ids = sorted({*known, *map(asked_id, known)}.intersection(ids))
            own_documents = sorted(set(documents) & self._documents_in(part, known))
            if own_ids or own_documents:
                plan[self._memories.with_model(part)] = own_ids, own_documents
            ids_left, documents_left = ids_left - set(own_ids), documents_left - set(own_documents)
        if others and (ids_left or documents_left):
            self._chosen(first, set(), sorted(ids_left), sorted(documents_left))  # which raises
        plan = plan or {first: (list(ids), list(documents))}
        return _joined([self._erase_in(part, *named) for part, named in plan.items()])

    def _erase_in(self, part: int, ids: Sequence[str], documents: Sequence[str]) -> Outcome:
        with self._history.changing(part) as translator:
            terms = [*translator.term_history(), *self._journals.terms_set_aside(part)]
            term_ids = {name for term in terms for name in (term.id, term.call)} & set(ids)
            ids = [id for id in ids if id not in term_ids]
            with Edits(translator).turn:
                journalled = self._journalled(part, translator)
                texts = journalled | self._recorded(part)
                gone = self._chosen(part, texts, ids, documents)
                named = {text.id for text in gone}
                if live := [id for id in named if translator.history(id, last=1)]:
                    translator.undo(*live, wait=False)
                self._history.catch_up(part)
                gone |= self._undone_copies(part, translator, texts, gone)
                self._erase_records(part, gone, named, documents)
            self._imports.forget_texts(memory_of(part))
        self._scrub()
        erased = Erased([], [])
        if in_journal := term_ids | (named & {text.id for text in journalled}):
            # This waits for the replay, so it is done outside the memory's locks.
            with (
                self._memories.use(part, patiently=True) as translator,
                self._glossaries.changing(part),
            ):
                erased = translator.erase(*in_journal)
        self._forget()
        sources, targets = {text.source for text in gone}, {text.target for text in gone}
        alike = {t.id for t in texts - gone if t.source in sources or t.target in targets}
        pairs = {(term.source, term.target) for term in terms if {term.id, term.call} & term_ids}
        alike |= {
            term.id
            for term in terms
            if (term.source, term.target) in pairs and not {term.id, term.call} & term_ids
        }
        return Outcome(
            sorted({text.id for text in gone} | term_ids),
            erased.versions,
            self._documents_with(part, gone),
            sorted(alike),
        )

    def erase_all(self, memory: int) -> Outcome:
        """Every edit, term and document, and the glossaries that its keys have made.

        The memory stays, with its name and its keys.
        """
        self._imports.end(memory)
        for each in self._memories.all():
            if self._memories.owner_of(each["id"]) == memory:
                with suppress(RequestError):  # Weblate has just deleted it
                    self.delete_memory(each["id"])
        outcomes = [self._empty(part) for part in self._memories.parts_of(memory)]
        self._imports.forget_texts(memory)
        self._scrub()
        return _joined(outcomes)

    def _empty(self, part: int) -> Outcome:
        if not self._memories.has_model(part):
            ids = self._journals.ids(part) | self._delete_records(part)
            self._memories.remove_part(part)
            return Outcome(sorted(ids), [], [], [])
        with (
            self._history.changing(part) as translator,
            Edits(translator).turn,
            self._glossaries.changing(part),
        ):
            ids, erased = self._delete_records(part), translator.erase_all()
        ids |= {str(edit.id) for edit in erased.edits} | {term.call for term in erased.terms}
        return Outcome(sorted(ids), erased.versions, [], [])

    def _delete_records(self, part: int) -> set[str]:
        """Gives the ids of the edits that they named."""
        ids = {text.id for text in self._recorded(part)}
        with self._records.transaction():
            for table in "documents", "removals", "deliveries", "glossaries":
                self._records(f"DELETE FROM {table} WHERE memory = ?", part)
            self._records.note_deletion()
        return ids

    def _forget(self) -> None:
        self._documents.forget()
        self._journals.forget()

    def _scrub(self) -> None:
        self._forget()
        self._records.scrub()

    def _journalled(self, part: int, translator: Translator) -> set[_Text]:
        edits = [*translator.history(), *self._journals.set_aside(part)]
        return {_Text(str(edit.id), edit.source, edit.target) for edit in edits}

    def _recorded(self, part: int) -> set[_Text]:
        query = f"""SELECT id, source, target FROM removals WHERE memory = ? UNION
            SELECT id, source, target FROM revisions WHERE state != 'erased' AND {_IN_MEMORY}"""
        return set(map(_text, self._records(query, part, part)))

    def _chosen(
        self, part: int, texts: set[_Text], ids: Sequence[str], documents: Sequence[str]
    ) -> set[_Text]:
        """Raises, before anything is erased, if one of the names is unknown."""
        known = {name for text in texts for name in (text.id, asked_id(text.id))}
        memory = memory_of(part)
        for id in ids:
            if id not in known:
                message = f"No edit in memory {memory} has the id {id!r}, or it is erased."
                raise UnknownEditError(message)
        known_documents = self._documents_in(part, known)
        for id in documents:
            if id not in known_documents:
                message = f"No document in memory {memory} has the id {id!r}, or it is erased."
                raise UnknownEditError(message)
        named = set(ids)
        return {
            text
            for text in texts
            if {text.id, asked_id(text.id)} & named or _document_of(text.id) in documents
        }

    def _documents_in(self, part: int, edits: Iterable[str]) -> set[str | None]:
        """Also those that are deleted, and have left some of these edits."""
        stored = self._records("SELECT id FROM documents WHERE memory = ?", part)
        return {row["id"] for row in stored} | set(map(_document_of, edits))

    def _undone_copies(
        self, part: int, translator: Translator, texts: set[_Text], gone: set[_Text]
    ) -> set[_Text]:
        """The same pairs under other ids, if they are undone. A Translator erases those too."""
        pairs = {text[1:] for text in gone}
        query = f"SELECT * FROM revisions WHERE state = 'kept' AND {_IN_MEMORY}"
        kept = set(map(_text, self._records(query, part)))
        return {
            text
            for text in texts - kept
            if text[1:] in pairs
            and text.target not in [e.target for e in translator.history(text.id)]
        }

    def _erase_records(
        self, part: int, gone: set[_Text], ids: Iterable[str], documents: Sequence[str]
    ) -> None:
        # A revision keeps its source, which is its document's. Open pages see it as a change.
        blank = f"""UPDATE revisions SET state = 'erased', target = '', suggestion = '',
            remark = '', author = '', changed = (SELECT max(changed) + 1 FROM revisions AS others
                WHERE others.document = revisions.document)
            WHERE id = ? AND target = ? AND {_IN_MEMORY}"""
        removal = "DELETE FROM removals WHERE id = ? AND target = ? AND memory = ?"
        # Also the rows `ID HASH` of the string's confirmed texts: a hex hash sorts before 'g'.
        delivery = "DELETE FROM deliveries WHERE memory = ? AND id BETWEEN ?2 AND ?2 || ' g'"
        suggestions = self._suggestions_without(part, gone)
        with self._records.transaction():
            for text in gone:
                for statement in blank, removal:
                    self._records(statement, text.id, text.target, part)
            for id in ids:
                self._records(delivery, part, asked_id(id))
            for id in documents:
                self._records("DELETE FROM documents WHERE id = ? AND memory = ?", id, part)
            for id, suggestion in suggestions.items():
                statement = "UPDATE revisions SET suggestion = ? WHERE id = ? AND state != 'erased'"
                self._records(statement, suggestion, id)
            self._records.note_deletion()

    def _suggestions_without(self, part: int, gone: set[_Text]) -> dict[str, str]:
        """What other segments were offered may quote the erased text, so its words are hidden.

        Those that the translator kept are their own text. So the edit distance stays as it was.
        """
        is_unspaced = script_of(self._memories.languages_of(part)[1]) in UNSPACED
        word = re.compile(r"[A-Za-z0-9]+|\w" if is_unspaced else r"\w+")

        def words(text: str) -> set[str]:
            return {each.casefold() for each in word.findall(text)}

        def hiding(hidden: set[str]) -> Callable[[re.Match[str]], str]:
            return lambda match: "…" if match[0].casefold() in hidden else match[0]

        erased, changed = words(" ".join(f"{t.source} {t.target}" for t in gone)), {}
        query = f"SELECT id, target, suggestion FROM revisions WHERE {_IN_MEMORY}"
        for row in self._records(query, part):
            if hidden := (erased & words(row["suggestion"] or "")) - words(row["target"]):
                changed[row["id"]] = word.sub(hiding(hidden), row["suggestion"])
        return changed

    def _documents_with(self, part: int, gone: set[_Text]) -> list[str]:
        ours = {_document_of(text.id) for text in gone}
        wanted = {each for text in gone for each in text[1:] if each}
        return [
            row["id"]
            for row in self._records("SELECT id FROM documents WHERE memory = ?", part)
            if row["id"] in ours or self._documents.holds_any(row["id"], wanted)
        ]


def _joined(outcomes: list[Outcome]) -> Outcome:
    columns = zip(*outcomes, strict=True)
    return Outcome(*(list(dict.fromkeys(itertools.chain(*column))) for column in columns))


def _text(row: Row) -> _Text:
    return _Text(row["id"], as_learnt(row["source"]), row["target"])


def _document_of(id: str) -> str | None:
    """If this is the id of a segment's revision."""
    match = re.fullmatch(r"([0-9a-f]{12}):\d+(\.\d+)?", id)
    return match[1] if match else None
