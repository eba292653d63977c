"""Brings a memory up to a saved file, by comparing it with the file's last save.

The records hold only digests. They outlive an undo and an erasure, so that neither is reversed.
"""

import hashlib
import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import TypeVar

from seq2seq_online.corpus import Report, Translation
from seq2seq_online.errors import RefusedError
from seq2seq_online.formats.units import Record
from seq2seq_online.runtime.results import Edit
from seq2seq_online.server import actions
from seq2seq_online.server.services import Services
from seq2seq_online.server.store.edits import asked_id
from seq2seq_online.server.store.memories import memory_of
from seq2seq_online.server.store.records import Row

T = TypeVar("T")
FEW = 20  # more new segments than this are an import, and more unconfirmed ones are no retraction


def digest(*texts: object) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:20]


def _pair(each: Record | Edit) -> str:
    return digest(each.source, each.target, each.context)


class Save:
    """One save of one file, for one part of a memory. If it is cut short, it can be done again."""

    def __init__(self, server: Services, part: int, file: str, stop: threading.Event) -> None:
        self._server, self._records = server, server.records
        self._part, self._file, self._stop = part, file, stop
        query = "SELECT * FROM watched_segments WHERE memory = ? AND file = ?"
        self._before = {row["pair"]: row for row in self._records(query, part, file)}
        self._held: dict[tuple[str, ...], Edit] = {}  # the latest by source, target and context
        self._latest: dict[tuple[str, str], Edit] = {}  # by source and context
        self.learnt = self.withdrawn = self.refused = 0

    def apply(self, segments: Sequence[Record], saved: float, drops_removed: bool) -> None:
        """With `drops_removed`, the file lists only what is translated, as OmegaT's does."""
        confirmed = [(_pair(each), each) for each in segments if each.target]
        counts, now = Counter(pair for pair, _ in confirmed), dict(confirmed)
        counted = {pair: row["count"] for pair, row in self._before.items()}
        new = {pair: each for pair, each in now.items() if counts[pair] > counted.get(pair, 0)}
        # What is merely missing stays as it was: the file may be cut short, or be another one.
        present = {digest(each.source) for each in segments}
        gone = [pair for pair, count in counted.items() if count and pair not in now]
        if not (drops_removed and len(gone) <= FEW and counted.keys() & now.keys()):
            gone = [pair for pair in gone if self._before[pair]["source"] in present]
        if new or gone:
            undone = self._read_journal()
            reworded = {digest(each.source) for each in new.values()}
            self._withdraw({self._before[pair]["source"] for pair in gone} - reworded, counts)
            self._learn(wanted := self._wanted(new, saved, undone))
            # Tools ask without a context, and get the latest. That must not be an alternative.
            displaced = {each.source for each in wanted if each.context}
            for pair, each in now.items():
                if each.source in displaced and not each.context and pair not in new:
                    self._in_turn(partial(self._repeat, each))
        statement = "INSERT OR REPLACE INTO watched_segments VALUES (?, ?, ?, ?, ?)"
        with self._records.transaction():
            for pair in [*gone, *(pair for pair in now if counts[pair] != counted.get(pair))]:
                source = digest(now[pair].source) if pair in now else self._before[pair]["source"]
                self._records(statement, self._part, self._file, pair, source, counts[pair])

    def _read_journal(self) -> set[str]:
        """Gives the pairs that were undone."""
        with self._server.memories.use(self._part, patiently=True) as translator:
            edits = translator.history()
            self._held = {(edit.source, edit.target, edit.context): edit for edit in edits}
            self._latest = {(edit.source, edit.context): edit for edit in edits}
            return set(map(_pair, self._server.journals.set_aside(self._part)))

    def _wanted(self, new: dict[str, Record], saved: float, undone: set[str]) -> list[Record]:
        """Each with the time of its wording, oldest first. Those without a context come last."""
        wanted, known = [], []
        for pair, each in new.items():
            met, held = self._met(pair), self._held.get(each[:3])
            if not held and (not met["withdrawn"] if met else pair in undone):
                continue  # somebody has undone or erased it
            # A new file may be a copy, whose own time says nothing of its text.
            written = self._time_of(held) if held and not self._before else saved
            each = each._replace(changed=min(each.changed or written, time.time()))
            rival = self._rival(each)
            if rival and rival.target == each.target:
                known.append(each)
            elif not rival or self._outranks(each, rival):
                wanted.append(each)
        with self._records.transaction():
            for each in known:
                self._note(each, None)
        return sorted(wanted, key=lambda each: (not each.context, each.changed))

    def _rival(self, each: Record) -> Edit | None:
        """The edit that it would replace. A correction without a context stands for all."""
        own, general = (self._latest.get((each.source, name)) for name in (each.context, ""))
        if general and not self._ours(general) and not (own and own.step > general.step):
            return general
        return own

    def _outranks(self, each: Record, rival: Edit) -> bool:
        is_files_own = _pair(rival) in self._before and self._ours(rival)
        return bool(is_files_own) or (each.changed or 0) >= self._time_of(rival)

    def _time_of(self, edit: Edit) -> float:
        """When it was written, which for a file's text is before it was learnt."""
        return met["time"] if (met := self._ours(edit)) else edit.time.timestamp()

    def _ours(self, edit: Edit) -> Row | None:
        met = self._met(_pair(edit))
        return met if met and met["edit"] == asked_id(str(edit.id)) else None

    def _met(self, pair: str) -> Row | None:
        query = "SELECT * FROM watched_pairs WHERE memory = ? AND pair = ?"
        return self._records.first(query, self._part, pair)

    def _note(self, each: Record, edit: Edit | None) -> None:
        statement = """INSERT INTO watched_pairs VALUES (?, ?, ?, ?, 0) ON CONFLICT (memory, pair)
            DO UPDATE SET edit = coalesce(excluded.edit, edit), time = max(excluded.time, time),
            withdrawn = 0"""
        id = edit and asked_id(str(edit.id))
        self._records(statement, self._part, _pair(each), id, each.changed)
        self.learnt += bool(edit)

    def _learn(self, wanted: list[Record]) -> None:
        fresh = [each for each in wanted if not self._met(_pair(each))]  # an import skips others
        imported = set(fresh) if len(fresh) > FEW else set()
        if imported:
            self._import(fresh)
        for each in wanted:
            if each not in imported:
                try:
                    self._in_turn(partial(self._learn_one, each))
                except RefusedError:
                    self.refused += 1

    def _learn_one(self, each: Record) -> None:
        # An edit that was imported keeps its id, so that all its copies are withdrawn together.
        id = (self._met(_pair(each)) or {}).get("edit") or f"watch-{_pair(each)}"
        with actions.edits_of(self._server, self._part) as edits:
            self._note(each, edits.learn(each.source, each.target, id, each.context))

    def _repeat(self, each: Record) -> None:
        with actions.edits_of(self._server, self._part) as edits, edits.turn:
            last = self._latest.get((each.source, ""))
            if last and last.target == each.target and edits.of(id := asked_id(str(last.id))):
                edits.learn(each.source, each.target, id)

    def _import(self, records: list[Record]) -> None:
        older = {edit.id for edit in self._held.values()}
        pairs = [Translation(each.source, each.target, each.context) for each in records]
        languages = self._server.memories.languages_of(self._part)
        job = actions.start_import(
            self._server, memory_of(self._part), {languages: pairs}, Report()
        )
        while job.progress < 1:
            if self._stop.wait(0.05):
                raise CancelledError
        is_erased = getattr(job.error, "kind", "") == "Erased"
        if job.error and not is_erased and not isinstance(job.error, RefusedError):
            raise job.error
        self.refused += job.skipped["refused"]
        self._read_journal()
        with self._records.transaction():
            for each in records:
                held = self._held.get(each[:3])
                if held or is_erased:
                    self._note(each, held if held and held.id not in older else None)

    def _withdraw(self, sources: set[str], confirmed: Counter[str]) -> None:
        """Every wording that this file gave them, unless it or another file still confirms it."""
        query = """SELECT 1 FROM watched_segments
            WHERE memory = ? AND pair = ? AND file != ? AND count"""
        met = [
            self._met(pair)
            for pair, row in self._before.items()
            if row["source"] in sources and len(sources) <= FEW and pair not in confirmed
            if not self._records(query, self._part, pair, self._file)
        ]

        def withdraw() -> None:
            statement = "UPDATE watched_pairs SET withdrawn = 1 WHERE memory = ? AND pair = ?"
            with actions.edits_of(self._server, self._part) as edits:
                held = [row for row in met if row and row["edit"] and edits.of(row["edit"])]
                for row in held:  # first, or after a kill it would pass for somebody's undo
                    self._records(statement, self._part, row["pair"])
                self.withdrawn += len(edits.withdraw([row["edit"] for row in held]))

        if met:
            self._in_turn(withdraw)

    def _in_turn(self, work: Callable[[], T]) -> T:
        if self._stop.is_set():
            raise CancelledError
        return self._server.lanes.edits.submit(self._part, work).result()
