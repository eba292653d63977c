"""A model in this process, which can be saved, put back to an earlier state, and published."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from seq2seq_online.artifact.folder import Export, sync
from seq2seq_online.artifact.graph_file import VARIABLES
from seq2seq_online.artifact.publishing import publish
from seq2seq_online.errors import ModelError, RefusedError, StateError
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.hosts.replica import Model, Replica, T, apply, status_of
from seq2seq_online.runtime.results import Status
from seq2seq_online.runtime.state.folder import StateFolder
from seq2seq_online.runtime.state.journal import Entry

# A snapshot is due when replaying what it would save takes this long, and so many times as long
# as the last snapshot took. Snapshots then cost at most a thirtieth of the time spent learning.
SECONDS_A_SNAPSHOT, WORK_A_SNAPSHOT = 2.0, 30
_REPLAY_SNAPSHOTS = (1000, 100, 10)  # edits from the end of a long replay, for later undos
_log = logging.getLogger(__name__)


class LocalReplica(Replica):
    def __init__(self, export: Export, folder: StateFolder) -> None:
        """The caller closes `folder`, after this."""
        super().__init__(Export(export.folder.absolute(), export.metadata), folder)
        self._model = InProcessModel(export)
        self._loaded = status_of(self._model)
        self._held: Status | None = self._loaded  # None while a change is under way, or has failed
        self._unsaved_seconds = self._snapshot_seconds = 0.0
        self._saver = ThreadPoolExecutor(1, "snapshots")
        self._publishing = threading.Lock()  # or two threads would take the same number
        if self.journal.export_id is None:
            self.journal.begin(export.id, self._loaded)
        if not self.journal.knows(self._loaded):
            _log.warning(
                "%s does not start the journal in %s. Only that folder's edits are used.",
                export.folder,
                folder.path,
            )
        self._catch_up()
        pending = self.journal.pending  # which a server may hold already
        if pending and export.metadata["learners"]:
            try:
                self.learn(pending)
            except RefusedError:
                self.journal.set_pending(None)

    def read(self, work: Callable[[Model], T]) -> T:
        while True:
            with self._reading():
                if self._held == self.journal.head:
                    return work(self._model)
            with self._writing():
                self._catch_up()

    def learn(self, entry: Entry) -> tuple[Entry, bool]:
        with self._writing():
            if earlier := self.repeated(entry):
                return earlier, False
            self._catch_up()
            before, began = self.journal.head, time.monotonic()
            try:
                self._held = None
                entry = apply(self._model, entry, before)
            except RefusedError:
                self._held = before
                raise
            except KeyboardInterrupt:  # which Python raises only after the graph has run
                self._held = now = status_of(self._model)
                if now != before:
                    self.journal.append(entry._replace(step=now.step, state=now.state))
                raise
            self._held = entry.status
            self.journal.append(entry)  # if this fails, the next call takes the model back
            self._unsaved_seconds += time.monotonic() - began
            self._plan_snapshot()
            return entry, True

    def withdraw(self, ids: Sequence[str] | None) -> list[Entry]:
        with self._writing():
            if ids is None:
                gone = self.journal.entries()
                self._go_back(self.journal.base.step)
                self.journal.reset()
                return gone
            gone = [entry for id in ids for entry in self.journal.entries(id)]
            if not gone:
                return []
            steps = {entry.step for entry in gone}
            start = self._go_back(min(steps) - 1)
            kept = [entry for entry in self.journal.after(start.step) if entry.step not in steps]
            self.journal.withdraw(gone, start.step, self._advance(start, kept))
            self._plan_snapshot()
            return gone

    def publish(self, export_dir: Path, read_only: bool, is_swap: bool = False) -> Path:
        def write(_: Model) -> Path:
            # The new version may outlive the base's, and undo must be able to start from there.
            self._keep_base()
            head = self.journal.head
            return publish(self.export, self._model.save, head, export_dir, read_only, is_swap)

        with self._publishing:
            return self.read(write)

    def close(self) -> None:
        super().close()
        self._saver.shutdown()
        self._snapshot()
        self._model.close()

    def _catch_up(self) -> None:
        if self._held != (head := self.journal.head):
            start = self._go_back(head.step)
            self._reconcile(start, self._advance(start, self.journal.after(start.step)))
            self._plan_snapshot()

    def _go_back(self, step: int) -> Status:
        """Puts the model in the journal's latest state, up to `step`, that needs no replay."""
        held = self._held if self._held and self.journal.holds(self._held) else None
        if held and held.step > step:
            held = None
        for status, path in self._restore_points():
            if held and held.step >= status.step:
                break
            if status.step <= step:
                held = self._held = None
                if self._restore(status, path):
                    return status
        if held:
            return held
        raise StateError(
            f"{self.export.folder} is not a state that the edits in "
            f"{self.folder.path or 'memory'} lead to, and the version that they started from is "
            "missing or damaged. Put that version back, or move the edits to a new state folder "
            "with `carry`."
        )

    def _restore_points(self) -> list[tuple[Status, Path]]:
        """The snapshots and versions that hold a first part of the journal, the latest first."""
        points = [(self._loaded, self.export.folder / VARIABLES)]
        for other in self.export.relatives():
            if other.folder != self.export.folder:
                points.append((Status(*other.learnt), other.folder / VARIABLES))
        points += self.folder.snapshots.all().items() if self.folder.snapshots else []
        usable = [point for point in points if self.journal.holds(point[0]) and point[1].exists()]
        return sorted(usable, key=lambda point: -point[0].step)

    def _restore(self, status: Status, path: Path) -> bool:
        try:
            self._model.restore(path)
            if status_of(self._model) == status:
                self._held, self._unsaved_seconds = status, 0.0
                return True
        except ModelError:
            pass
        _log.warning("%s is damaged. Its edits are replayed from the journal.", path)
        if self.folder.snapshots:
            self.folder.snapshots.discard(path)
        return False

    def _advance(self, start: Status, entries: Sequence[Entry]) -> list[Entry]:
        self._held, replayed, began, has_saved = None, [], time.monotonic(), False
        for entry in self._replay(self._model, start, entries):
            replayed.append(entry)
            self._unsaved_seconds += time.monotonic() - began
            if len(entries) - len(replayed) in _REPLAY_SNAPSHOTS and self._snapshot_is_due():
                self.journal.make_known(entry.status)  # or its snapshot would look like lost edits
                if self.folder.snapshots and not has_saved:
                    # An undo is about to outdate the later ones, so they are the first to go.
                    self.folder.snapshots.prune(self.journal, up_to=start.step)
                self._save(entry.status)
                has_saved = True
            began = time.monotonic()
        self._held = replayed[-1].status if replayed else start
        return replayed

    def _keep_base(self) -> None:
        base = self.journal.base
        places = [path for status, path in self._restore_points() if status == base]

        def copy(folder: Path) -> None:
            self._model.save_state(folder, places[0])
            for file in folder.iterdir():
                sync(file)  # the journal could not make it again

        if self.folder.snapshots and places:
            self.folder.snapshots.prune(self.journal)
            self.folder.snapshots.save(base, copy, base)

    def _snapshot_is_due(self) -> bool:
        wait = max(SECONDS_A_SNAPSHOT, WORK_A_SNAPSHOT * self._snapshot_seconds)
        return self._unsaved_seconds >= wait

    def _plan_snapshot(self) -> None:
        """In another thread, so that the caller does not wait, and beside any translations."""
        if self.folder.snapshots and self._snapshot_is_due():
            with suppress(RuntimeError):  # the main thread has ended, but the edit is safe
                self._saver.submit(self._snapshot)

    def _snapshot(self) -> None:
        if not self.folder.snapshots:
            return
        with self._lock.reading():
            self.folder.snapshots.prune(self.journal)
            wanted = self._unsaved_seconds > 0 if self._closed else self._snapshot_is_due()
            if wanted and self._held == (head := self.journal.head):
                self._save(head)

    def _save(self, status: Status) -> None:
        if self.folder.snapshots:
            began = time.monotonic()
            self.folder.snapshots.save(status, self._model.save_state, self.journal.base)
            self._unsaved_seconds, self._snapshot_seconds = 0.0, time.monotonic() - began
