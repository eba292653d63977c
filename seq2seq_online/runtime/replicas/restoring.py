"""The stored states that a model can go back to: snapshots, and the export's versions."""

import logging
import threading
import time
from pathlib import Path

from seq2seq_online.artifact.folder import Export, sync
from seq2seq_online.artifact.graph_file import VARIABLES
from seq2seq_online.errors import ModelError, StateError
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.replicas.replica import status_of
from seq2seq_online.runtime.results import Status
from seq2seq_online.runtime.state.folder import StateFolder

_log = logging.getLogger(__name__)


class RestorePoints:
    def __init__(self, export: Export, loaded: Status, folder: StateFolder) -> None:
        """`loaded` is the state that `export` loads in."""
        self._export, self._loaded, self._folder = export, loaded, folder
        self._journal, self._snapshots = folder.journal, folder.snapshots
        self._saving = threading.Lock()
        self.seconds_to_save = 0.0  # that the last snapshot took

    def latest(
        self, model: InProcessModel, held: Status | None, step: int
    ) -> tuple[InProcessModel, Status]:
        """A fork of `model` in the journal's latest state, up to `step`, that needs no replay.

        `held` is the state of `model` itself, if that is known.
        """
        if held and not (held.step <= step and self._journal.holds(held)):
            held = None
        fork = model.fork()
        for status, path in self._all():
            if held and held.step >= status.step:
                break
            if status.step <= step and self._restore(fork, status, path):
                return fork, status
        fork.close()
        if held:
            return model.fork(), held
        raise StateError(
            f"{self._export.folder} is not a state that the edits in "
            f"{self._folder.path or 'memory'} lead to, and the version that they started from is "
            "missing or damaged. Put that version back, or move the edits to a new state folder "
            "with `carry`."
        )

    def save(self, model: InProcessModel, status: Status) -> None:
        """Takes a snapshot, unless an edit in it has been withdrawn by now."""
        if self._snapshots:
            with self._saving:
                began = time.monotonic()
                self._snapshots.prune(self._journal)
                if self._journal.holds(status):
                    self._snapshots.save(status, model.save_state, self._journal.base)
                    self.seconds_to_save = time.monotonic() - began

    def save_base(self, model: InProcessModel) -> None:
        base = self._journal.base
        places = [path for status, path in self._all() if status == base]

        def copy(folder: Path) -> None:
            model.save_state(folder, places[0])
            for file in folder.iterdir():
                sync(file)  # the journal could not make it again

        if self._snapshots and places:
            with self._saving:
                self._snapshots.prune(self._journal)
                self._snapshots.save(base, copy, base)

    def prune(self) -> list[Path]:
        """Removes the snapshots that hold a withdrawn edit. Returns any that could not be."""
        if not self._snapshots:
            return []
        with self._saving:  # so that one which is being written goes too
            self._snapshots.prune(self._journal)
            found = self._snapshots.all().items()
            return [path for status, path in found if not self._journal.holds(status)]

    def _all(self) -> list[tuple[Status, Path]]:
        """Those that hold a first part of the journal, the latest first."""
        points = [(self._loaded, self._export.folder / VARIABLES)]
        for other in self._export.relatives():
            if other.folder != self._export.folder:
                points.append((Status(*other.learnt), other.folder / VARIABLES))
        points += self._snapshots.all().items() if self._snapshots else []
        usable = [point for point in points if self._journal.holds(point[0]) and point[1].exists()]
        return sorted(usable, key=lambda point: -point[0].step)

    def _restore(self, model: InProcessModel, status: Status, path: Path) -> bool:
        try:
            model.restore(path)
            if status_of(model) == status:
                return True
        except ModelError:
            pass
        if path.exists():  # or else it made room for a newer one meanwhile
            _log.warning("%s is damaged. Its edits are replayed from the journal.", path)
        if self._snapshots:
            self._snapshots.discard(path)
        return False
