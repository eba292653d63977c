"""A memory's history as the page has it: undoing one row, and taking that back.

This also keeps the revisions of segments in step with the journal. A revision's state is one of:

    pending     recorded, and not yet seen in the journal; it counts for nothing
    learnt      in the journal
    kept        confirmed, but the model cannot learn it
    undone      withdrawn, by whatever means
    erased      its text is gone for good; the row keeps its id from being used again
    unchecked   from format 1, which did not tell learnt from kept

A revision is recorded before it is learnt, and marked as undone after it is withdrawn. So after a
kill between two writes, or an `undo` on the command line, the journal alone says which is true.
"""

import json
import logging
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from seq2seq_online.errors import Error, RefusedError
from seq2seq_online.runtime.results import Edit
from seq2seq_online.runtime.state.journal import now
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.server.incoming.fields import composed
from seq2seq_online.server.replies import not_found
from seq2seq_online.server.store.edits import DOUBT, place_of
from seq2seq_online.server.store.journals import Journals, Withdrawn
from seq2seq_online.server.store.memories import Memories
from seq2seq_online.server.store.records import Records, Row

STANDING = ("learnt", "kept", "unchecked")  # a segment's text is its last revision of these states
_EDITS_SHOWN, _UNDONE_SHOWN = 100, 50
_REVISIONS = """SELECT revisions.*, name FROM revisions JOIN documents ON documents.id = document
    WHERE memory = ?"""
_log = logging.getLogger(__name__)


class Item(NamedTuple):
    """A row of the history. Its id and target name it, since one id may have several texts."""

    id: str
    source: str
    target: str
    context: str
    time: str  # when it was first learnt; "" if that is not known

    @classmethod
    def of(cls, row: Row) -> "Item":
        return cls(*(row[name] or "" for name in cls._fields))

    @classmethod
    def of_revision(cls, revision: Row) -> "Item":
        return cls.of(revision | {"source": as_learnt(revision["source"])})


class History:
    def __init__(self, memories: Memories, records: Records, journals: Journals) -> None:
        self._memories, self._records, self._journals = memories, records, journals
        self._locks: dict[int, threading.RLock] = {}
        self._agreed: dict[int, Edit | None] = {}  # the journal's last edit when last compared
        self._changes: Counter[int] = Counter()
        for row in records("SELECT memory FROM rewrites"):
            try:
                with self.changing(row["memory"]):
                    pass
            except Error as error:
                handle = memories.handle_of(row["memory"])
                _log.warning("An undo in memory %s is still unfinished: %s", handle, error)

    @contextmanager
    def changing(self, part: int) -> Iterator[Translator]:
        """A turn alone at the memory's revisions, which agree with its journal."""
        with self._memories.use(part, patiently=True) as translator, self.holding(part):
            self._finish_rewrite(part, translator)
            self._agree(part)
            try:
                yield translator
            finally:  # or a later undo of what was learnt here could pass for no change at all
                self._agree(part)

    @contextmanager
    def holding(self, part: int) -> Iterator[None]:
        """As `changing`, for work that needs no model."""
        with self._lock(part):
            try:
                yield
            finally:
                self._changes[part] += 1

    def catch_up(self, part: int, wait: bool = True) -> None:
        """Brings the revisions into step with the journal. If the turn is taken, they are."""
        if self._lock(part).acquire(blocking=wait):
            try:
                self._agree(part)
            finally:
                self._lock(part).release()

    def version(self, part: int) -> str:
        """Differs whenever `listed` does, and when a replay ends."""
        last = self._journals.edits(part, last=1)
        return " ".join([str(self._changes[part]), *(f"{e.step} {e.state} {e.time}" for e in last)])

    def listed(self, part: int) -> dict[str, Any]:
        """The latest edits, and the latest that were undone, each newest first."""
        self.catch_up(part, wait=False)
        edits = self._journals.edits(part, last=_EDITS_SHOWN)[::-1]
        shown = [self.described(part, each) for each in edits]
        latest = "AND state = 'kept' ORDER BY number DESC LIMIT ?"
        kept = self._records(f"{_REVISIONS} {latest}", part, _EDITS_SHOWN)
        shown += [self._described(part, Item.of_revision(row)) for row in kept]
        query = (
            "SELECT * FROM removals WHERE memory = ? AND undone > '' ORDER BY undone DESC LIMIT ?"
        )
        undone = map(Item.of, self._records(query, part, _UNDONE_SHOWN))
        return {
            "count": self._journals.edit_count(part),
            "edits": sorted(shown, key=lambda row: row["time"], reverse=True)[:_EDITS_SHOWN],
            "undone": [
                self._described(part, item) for item in undone if not self._holds(part, item)
            ],
        }

    def described(self, part: int, edit: Edit) -> dict[str, Any]:
        """With the document that it was made in, and by whom."""
        return self._described(part, self._item(part, edit), _remark(edit))

    def undo(self, part: int, id: str, target: str | None) -> int:
        """Withdraws this text of the id, or all its texts. Returns how many were still there."""
        with self.changing(part) as translator:
            revision = self._revision(part, id)
            if revision and revision["state"] == "kept" and target in (None, revision["target"]):
                self._mark_undone(part, revision)
                return 1
            items = [self._item(part, edit) for edit in translator.history(id)]
            gone = [item for item in items if target in (None, item.target)]
            if not (items or revision or self._removal(part, id, None)):
                raise not_found(f"This memory holds no edit {id!r}. It may have been undone.")
            if not gone:
                return 0
            self._note_removal(part, gone, undone=True)
            if gone != items:
                self._rewrite(part, translator, gone)
            else:
                translator.undo(id, wait=False)
            self._agree(part, wholly=True)
            return len(gone)

    def restore(self, part: int, id: str, target: str) -> None:
        """Takes an undo back. The edit returns to its old place, below any later correction."""
        with self.changing(part) as translator:
            if not (item := self._removal(part, id, target)):
                raise not_found(f"No edit {id!r} with this text has been undone in this memory.")
            revision = self._revision(part, id)
            is_buried = translator.learner and self._since(part, [item])
            if is_buried and not self._holds(part, item):
                self._rewrite(part, translator, gone=[], back=item)
            if not self._holds(part, item):
                if revision:
                    self.learn(translator, revision | {"target": target})
                else:
                    translator.learn(item.source, target, id, item.context)
            statement = "UPDATE removals SET undone = NULL WHERE (memory, id, target) = (?, ?, ?)"
            self._records(statement, part, id, target)
            self._agree(part, wholly=True)

    def learn(self, translator: Translator, revision: Row) -> None:
        """Makes the revision stand, even if the model cannot learn it."""
        item, state = Item.of_revision(revision), "kept"
        remark = "Kept, but not learnt: the model is read-only."
        if translator.learner:
            try:
                edit = translator.learn(item.source, item.target, item.id, item.context)
                state, remark = "learnt", _remark(edit)
            except RefusedError as error:
                remark = f"Kept, but not learnt: {error.reason}"
        self._mark(revision, state, remark)

    def _mark(self, revision: Row, state: str, remark: str) -> None:
        """Stores the revision's target and its new state, as news for the document's readers."""
        statement = """UPDATE revisions SET state = ?, remark = ?, target = ?, changed =
            (SELECT max(changed) + 1 FROM revisions WHERE document = ?) WHERE number = ?"""
        values = (revision[name] for name in ("target", "document", "number"))
        self._records(statement, state, remark, *values)

    def _agree(self, part: int, wholly: bool = False) -> None:
        if self._records("SELECT 1 FROM rewrites WHERE memory = ?", part):
            return  # the journal lacks edits that are about to come back
        last = next(iter(self._journals.edits(part, last=1)), None)
        if not wholly and part in self._agreed and place_of(last) == place_of(self._agreed[part]):
            return
        if wholly or not self._has_only_grown(part):
            revisions = self._records(f"{_REVISIONS} AND state NOT IN ('kept', 'erased')", part)
        else:
            revisions = self._records(f"{_REVISIONS} AND state = 'pending'", part)
        # Read first: the records stay locked for every memory while a transaction is open.
        found = [(each, self._journals.edits(part, each["id"])) for each in revisions]
        is_any_missing = any(
            each["state"] in STANDING and each["target"] not in [edit.target for edit in edits]
            for each, edits in found
        )
        withdrawn = self._journals.withdrawn(part) if is_any_missing else {}
        if found:
            with self._records.transaction():
                for revision, edits in found:
                    self._settle(part, revision, edits, withdrawn)
        self._agreed[part] = last

    def _has_only_grown(self, part: int) -> bool:
        """An undo changes the step of every later edit, so one that is unchanged proves none."""
        if not (seen := self._agreed.get(part)):
            return False
        return place_of(seen) in map(place_of, self._journals.edits(part, seen.id))

    def _settle(self, part: int, revision: Row, edits: list[Edit], withdrawn: Withdrawn) -> None:
        state, target = revision["state"], revision["target"]
        edit = next((edit for edit in edits if edit.target == target), None)
        was_undone = withdrawn.get((revision["id"], target), state != "unchecked")
        if state in STANDING and not edit and not was_undone:
            self._mark(revision, "kept", "Kept, but not learnt.")
            return
        if edits and revision["time"] is None:  # format 1 learnt all a segment's texts under one id
            edit = edits[-1]
        if edit and (state, target) != ("learnt", edit.target):
            self._mark(revision | {"target": edit.target}, "learnt", _remark(edit))
        elif not edit and state in STANDING:
            self._mark_undone(part, revision)
        else:
            return
        self._changes[part] += 1

    def _mark_undone(self, part: int, revision: Row) -> None:
        with self._records.transaction():
            self._note_removal(part, [Item.of_revision(revision)], undone=True)
            self._mark(revision, "undone", "")

    def _rewrite(
        self, part: int, translator: Translator, gone: list[Item], back: Item | None = None
    ) -> None:
        """Takes `gone` out of the journal, or puts `back` in its old place.

        A Translator withdraws whole ids, and learns at the end only. So the id's other texts are
        learnt again, and after them the later edits of their sources, which must go on winning.
        The plan is recorded first, so that it is carried through after a kill.
        """
        edits, ids = translator.history(), set[str]()
        needed = {back.id if back else gone[0].id}
        while not needed <= ids:  # a later edit's id may have other texts in turn
            ids |= needed
            before = [edit for edit in edits if edit.id in ids]
            again = [item for edit in before if (item := self._item(part, edit)) not in gone]
            if back:
                again.insert(sum(item.time <= back.time for item in again), back)
            needed = {item.id for item in self._since(part, again)}
        with self._records.transaction():
            self._note_removal(part, [item for item in again if item != back], undone=False)
            statement = "INSERT INTO rewrites SELECT id, ? FROM memories WHERE id = ?"
            self._records(statement, json.dumps({"ids": sorted(ids), "again": again}), part)
        try:
            self._finish_rewrite(part, translator)
        except Error:
            after = [edit.time for edit in translator.history() if edit.id in ids]
            if after == [edit.time for edit in before]:  # it never began, so it need not end
                self._records("DELETE FROM rewrites WHERE memory = ?", part)
            raise

    def _finish_rewrite(self, part: int, translator: Translator) -> None:
        for row in self._records("SELECT plan FROM rewrites WHERE memory = ?", part):
            plan = json.loads(row["plan"])
            if present := [id for id in plan["ids"] if translator.history(id, last=1)]:
                translator.undo(*present, wait=False)
            for item in map(Item._make, plan["again"]):
                with suppress(RefusedError):  # `_agree` then shows it as undone
                    translator.learn(item.source, item.target, item.id, item.context)
            self._records("DELETE FROM rewrites WHERE memory = ?", part)
            self._agreed.pop(part, None)

    def _since(self, part: int, items: list[Item]) -> list[Item]:
        """The edits of these items' sources that are later than the first of them."""
        sources, first = {item.source for item in items}, min(item.time for item in items)
        edits = [edit for edit in self._journals.edits(part) if edit.source in sources]
        return [item for edit in edits if (item := self._item(part, edit)).time > first]

    def _note_removal(self, part: int, items: list[Item], undone: bool) -> None:
        statement = """INSERT INTO removals SELECT id, ?, ?, ?, ?, ?, ? FROM memories WHERE id = ?
            ON CONFLICT (memory, id, target) DO UPDATE SET undone = excluded.undone"""
        with self._records.transaction():
            for item in items:
                self._records(statement, *item, now() if undone else None, part)

    def _removal(self, part: int, id: str, target: str | None) -> Item | None:
        """Without a `target`, that of any of the id's texts."""
        query = "SELECT * FROM removals WHERE (memory, id, target) = (?, ?, coalesce(?, target))"
        row = self._records.first(query, part, id, target)
        return Item.of(row) if row else None

    def _item(self, part: int, edit: Edit) -> Item:
        """An edit that was taken out and learnt again keeps the time when it first was."""
        removal = self._removal(part, str(edit.id), edit.target)
        time = removal.time if removal else edit.time.isoformat(timespec="milliseconds")
        return Item(str(edit.id), edit.source, edit.target, edit.context, time)

    def _holds(self, part: int, item: Item) -> bool:
        revision = self._revision(part, item.id)
        if revision and (revision["state"], revision["target"]) == ("kept", item.target):
            return True
        return any(edit.target == item.target for edit in self._journals.edits(part, item.id))

    def _revision(self, part: int, id: str) -> Row | None:
        return self._records.first(f"{_REVISIONS} AND revisions.id = ?", part, id)

    def _described(self, part: int, item: Item, remark: str = "") -> dict[str, Any]:
        row = item._asdict() | {"document": None, "remark": remark, "by": ""}
        if revision := self._revision(part, item.id):
            place = {"id": revision["document"], "name": revision["name"]}
            row["document"] = place | {"segment": revision["position"] + 1}
            row |= {"remark": remark or revision["remark"], "by": revision["author"]}
        return row

    def _lock(self, part: int) -> threading.RLock:
        return self._locks.setdefault(part, threading.RLock())


def as_learnt(source: str) -> str:
    return composed(source.strip())


def _remark(edit: Edit) -> str:
    return DOUBT if edit.doubtful else ""
