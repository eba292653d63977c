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
from datetime import UTC, datetime
from typing import Any, NamedTuple

from seq2seq_online.errors import Error, RefusedError
from seq2seq_online.runtime.results import Edit
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.server.edits import DOUBT, place_of
from seq2seq_online.server.fields import composed
from seq2seq_online.server.journals import Journals, Withdrawn
from seq2seq_online.server.memories import Memories
from seq2seq_online.server.records import Records, Row
from seq2seq_online.server.replies import not_found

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
    def __init__(self, memories: Memories, records: Records) -> None:
        self._records, self.journals = records, Journals(memories)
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
    def changing(self, memory: int) -> Iterator[Translator]:
        """A turn alone at the memory's revisions, which agree with its journal."""
        with self.journals.use(memory, patiently=True) as translator, self.holding(memory):
            self._finish_rewrite(memory, translator)
            self._agree(memory)
            try:
                yield translator
            finally:  # or a later undo of what was learnt here could pass for no change at all
                self._agree(memory)

    @contextmanager
    def holding(self, memory: int) -> Iterator[None]:
        """As `changing`, for work that needs no model."""
        with self._lock(memory):
            try:
                yield
            finally:
                self._changes[memory] += 1

    def catch_up(self, memory: int, wait: bool = True) -> None:
        """Brings the revisions into step with the journal. If the turn is taken, they are."""
        if self._lock(memory).acquire(blocking=wait):
            try:
                self._agree(memory)
            finally:
                self._lock(memory).release()

    def version(self, memory: int) -> str:
        """Differs whenever `listed` does, and when a replay ends."""
        last = self.journals.edits(memory, last=1)
        return " ".join(
            [str(self._changes[memory]), *(f"{e.step} {e.state} {e.time}" for e in last)]
        )

    def listed(self, memory: int) -> dict[str, Any]:
        """The latest edits, and the latest that were undone, each newest first."""
        self.catch_up(memory, wait=False)
        edits = self.journals.edits(memory, last=_EDITS_SHOWN)[::-1]
        shown = [self.described(memory, each) for each in edits]
        latest = "AND state = 'kept' ORDER BY number DESC LIMIT ?"
        kept = self._records(f"{_REVISIONS} {latest}", memory, _EDITS_SHOWN)
        shown += [self._described(memory, Item.of_revision(row)) for row in kept]
        query = (
            "SELECT * FROM removals WHERE memory = ? AND undone > '' ORDER BY undone DESC LIMIT ?"
        )
        undone = map(Item.of, self._records(query, memory, _UNDONE_SHOWN))
        return {
            "count": self.journals.edit_count(memory),
            "edits": sorted(shown, key=lambda row: row["time"], reverse=True)[:_EDITS_SHOWN],
            "undone": [
                self._described(memory, item) for item in undone if not self._holds(memory, item)
            ],
        }

    def described(self, memory: int, edit: Edit) -> dict[str, Any]:
        """With the document that it was made in, and by whom."""
        return self._described(memory, self._item(memory, edit), _remark(edit))

    def undo(self, memory: int, id: str, target: str | None) -> int:
        """Withdraws this text of the id, or all its texts. Returns how many were still there."""
        with self.changing(memory) as translator:
            revision = self._revision(memory, id)
            if revision and revision["state"] == "kept" and target in (None, revision["target"]):
                self._mark_undone(memory, revision)
                return 1
            items = [self._item(memory, edit) for edit in translator.history(id)]
            gone = [item for item in items if target in (None, item.target)]
            if not (items or revision or self._removals(memory, id)):
                raise not_found(f"This memory holds no edit {id!r}. It may have been undone.")
            if not gone:
                return 0
            self._note_removal(memory, gone, undone=True)
            if gone != items:
                self._rewrite(memory, translator, gone)
            else:
                translator.undo(id, wait=False)
            self._agree(memory, wholly=True)
            return len(gone)

    def restore(self, memory: int, id: str, target: str) -> None:
        """Takes an undo back. The edit returns to its old place, below any later correction."""
        with self.changing(memory) as translator:
            item = next(
                (each for each in self._removals(memory, id) if each.target == target), None
            )
            if not item:
                raise not_found(f"No edit {id!r} with this text has been undone in this memory.")
            revision = self._revision(memory, id)
            is_buried = translator.learner and self._since(memory, [item])
            if is_buried and not self._holds(memory, item):
                self._rewrite(memory, translator, gone=[], back=item)
            if not self._holds(memory, item):
                if revision:
                    self.learn(translator, revision | {"target": target})
                else:
                    translator.learn(item.source, target, id, item.context)
            statement = "UPDATE removals SET undone = NULL WHERE (memory, id, target) = (?, ?, ?)"
            self._records(statement, memory, id, target)
            self._agree(memory, wholly=True)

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

    def _agree(self, memory: int, wholly: bool = False) -> None:
        if self._records("SELECT 1 FROM rewrites WHERE memory = ?", memory):
            return  # the journal lacks edits that are about to come back
        last = next(iter(self.journals.edits(memory, last=1)), None)
        if (
            not wholly
            and memory in self._agreed
            and place_of(last) == place_of(self._agreed[memory])
        ):
            return
        if wholly or not self._has_only_grown(memory):
            revisions = self._records(f"{_REVISIONS} AND state NOT IN ('kept', 'erased')", memory)
        else:
            revisions = self._records(f"{_REVISIONS} AND state = 'pending'", memory)
        # Read first: the records stay locked for every memory while a transaction is open.
        found = [(each, self.journals.edits(memory, each["id"])) for each in revisions]
        is_any_missing = any(
            each["state"] in STANDING and each["target"] not in [edit.target for edit in edits]
            for each, edits in found
        )
        withdrawn = self.journals.withdrawn(memory) if is_any_missing else {}
        if found:
            with self._records.transaction():
                for revision, edits in found:
                    self._settle(memory, revision, edits, withdrawn)
        self._agreed[memory] = last

    def _has_only_grown(self, memory: int) -> bool:
        """An undo changes the step of every later edit, so one that is unchanged proves none."""
        if not (seen := self._agreed.get(memory)):
            return False
        return place_of(seen) in map(place_of, self.journals.edits(memory, seen.id))

    def _settle(self, memory: int, revision: Row, edits: list[Edit], withdrawn: Withdrawn) -> None:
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
            self._mark_undone(memory, revision)
        else:
            return
        self._changes[memory] += 1

    def _mark_undone(self, memory: int, revision: Row) -> None:
        with self._records.transaction():
            self._note_removal(memory, [Item.of_revision(revision)], undone=True)
            self._mark(revision, "undone", "")

    def _rewrite(
        self, memory: int, translator: Translator, gone: list[Item], back: Item | None = None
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
            again = [item for edit in before if (item := self._item(memory, edit)) not in gone]
            if back:
                again.insert(sum(item.time <= back.time for item in again), back)
            needed = {item.id for item in self._since(memory, again)}
        with self._records.transaction():
            self._note_removal(memory, [item for item in again if item != back], undone=False)
            statement = "INSERT INTO rewrites SELECT id, ? FROM memories WHERE id = ?"
            self._records(statement, json.dumps({"ids": sorted(ids), "again": again}), memory)
        try:
            self._finish_rewrite(memory, translator)
        except Error:
            now = [edit.time for edit in translator.history() if edit.id in ids]
            if now == [edit.time for edit in before]:  # it never began, so it need not end
                self._records("DELETE FROM rewrites WHERE memory = ?", memory)
            raise

    def _finish_rewrite(self, memory: int, translator: Translator) -> None:
        for row in self._records("SELECT plan FROM rewrites WHERE memory = ?", memory):
            plan = json.loads(row["plan"])
            if present := [id for id in plan["ids"] if translator.history(id, last=1)]:
                translator.undo(*present, wait=False)
            for item in map(Item._make, plan["again"]):
                with suppress(RefusedError):  # `_agree` then shows it as undone
                    translator.learn(item.source, item.target, item.id, item.context)
            self._records("DELETE FROM rewrites WHERE memory = ?", memory)
            self._agreed.pop(memory, None)

    def _since(self, memory: int, items: list[Item]) -> list[Item]:
        """The edits of these items' sources that are later than the first of them."""
        sources, first = {item.source for item in items}, min(item.time for item in items)
        edits = [edit for edit in self.journals.edits(memory) if edit.source in sources]
        return [item for edit in edits if (item := self._item(memory, edit)).time > first]

    def _note_removal(self, memory: int, items: list[Item], undone: bool) -> None:
        statement = """INSERT INTO removals SELECT id, ?, ?, ?, ?, ?, ? FROM memories WHERE id = ?
            ON CONFLICT (memory, id, target) DO UPDATE SET undone = excluded.undone"""
        with self._records.transaction():
            for item in items:
                self._records(statement, *item, now() if undone else None, memory)

    def _removals(self, memory: int, id: str) -> list[Item]:
        query = "SELECT * FROM removals WHERE memory = ? AND id = ?"
        return list(map(Item.of, self._records(query, memory, id)))

    def _item(self, memory: int, edit: Edit) -> Item:
        item = Item(str(edit.id), edit.source, edit.target, edit.context, _written(edit.time))
        times = [
            each.time for each in self._removals(memory, item.id) if each.target == item.target
        ]
        return item._replace(time=times[0]) if times else item

    def _holds(self, memory: int, item: Item) -> bool:
        revision = self._revision(memory, item.id)
        if revision and (revision["state"], revision["target"]) == ("kept", item.target):
            return True
        return any(edit.target == item.target for edit in self.journals.edits(memory, item.id))

    def _revision(self, memory: int, id: str) -> Row | None:
        return next(iter(self._records(f"{_REVISIONS} AND revisions.id = ?", memory, id)), None)

    def _described(self, memory: int, item: Item, remark: str = "") -> dict[str, Any]:
        row = item._asdict() | {"document": None, "remark": remark, "by": ""}
        if revision := self._revision(memory, item.id):
            place = {"id": revision["document"], "name": revision["name"]}
            row["document"] = place | {"segment": revision["position"] + 1}
            row |= {"remark": remark or revision["remark"], "by": revision["author"]}
        return row

    def _lock(self, memory: int) -> threading.RLock:
        return self._locks.setdefault(memory, threading.RLock())


def as_learnt(source: str) -> str:
    return composed(source.strip())


def _remark(edit: Edit) -> str:
    return DOUBT if edit.doubtful else ""


def now() -> str:
    return _written(datetime.now(UTC))


def _written(time: datetime) -> str:
    """In one width, so that times sort as text."""
    return time.isoformat(timespec="milliseconds")
