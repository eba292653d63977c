"""Copies of a client's state, which save replaying the journal from its start.

They are not synced: TensorFlow checks each tensor's checksum, and a damaged one is made again.
"""

import logging
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from seq2seq_online.runtime.results import Status
from seq2seq_online.runtime.state.journal import Journal
from seq2seq_online.storage.permissions import make_private

FEWEST, MOST = 3, 5  # beside the base's
BUDGET = 38_000_000  # bytes, for all of them and a draft
_GROWTH = 1.02  # of the next snapshot, over the largest so far
_NAME = re.compile(r"(\d+)-(\w+)")
_DRAFT = ".draft-"
_log = logging.getLogger(__name__)


class Snapshots:
    """Each is a folder named STEP-STATE, which holds a checkpoint."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        for draft in folder.glob(f"{_DRAFT}*"):
            shutil.rmtree(draft, ignore_errors=True)

    def all(self) -> dict[Status, Path]:
        return snapshots_in(self._folder)

    def save(self, status: Status, write: Callable[[Path], object], base: Status) -> None:
        """`write` makes the folder that it is given. A failure loses no edit, so is only logged."""
        with self._lock:
            if status in self.all():
                return
            try:
                self._folder.mkdir(0o700, exist_ok=True)
                self._make_room(status, base)
                with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=self._folder) as scratch:
                    draft = Path(scratch, "variables")
                    write(draft)
                    make_private(draft)
                    draft.rename(self._folder / f"{status.step}-{status.state}")
            except OSError as error:
                _log.warning("No snapshot was saved in %s (%s).", self._folder, error)

    def discard(self, path: Path) -> None:
        """Removes `path` if it is a snapshot."""
        if path.parent == self._folder:
            shutil.rmtree(path, ignore_errors=True)

    def prune(self, journal: Journal) -> None:
        """Leaves those that hold a first part of the journal."""
        with self._lock:
            for status, path in self.all().items():
                if not journal.holds(status):
                    self.discard(path)

    def _make_room(self, new: Status, base: Status) -> None:
        """Before `new` is written, so that the budget holds at every moment."""
        found = self.all()
        sizes = {status: _size(path) for status, path in found.items()}
        others = [status for status in found if status != base]
        if not others:
            return
        largest = max(sizes[status] for status in others)
        room = BUDGET - (largest if new == base else sizes.get(base, 0))
        fitting = room // max(int(largest * _GROWTH), 1)
        # A state that is too large for the budget anyway may as well be quick to undo.
        most = fitting if FEWEST <= fitting < MOST else MOST
        kept = thinned(base.step, {status.step for status in [*others, new]} - {base.step}, most)
        for status in others:
            if status.step not in kept:
                self.discard(found[status])


def _size(snapshot: Path) -> int:
    return sum(file.stat().st_size for file in snapshot.glob("*"))


def snapshots_in(folder: Path) -> dict[Status, Path]:
    named = ((_NAME.fullmatch(path.name), path) for path in folder.glob("*"))
    return {Status(int(name[1]), name[2]): path for name, path in named if name}


def thinned(base: int, steps: Iterable[int], most: int) -> list[int]:
    """At most `most` of `steps`: the newest, and others ever further apart with age.

    Undoing an edit then replays a number of edits in proportion to that edit's age.
    """
    kept = [base, *sorted(steps)]

    def harm(index: int) -> float:
        """Edits replayed for each one after the undone edit, at worst, without this snapshot."""
        return (kept[-1] - kept[index - 1]) / (kept[-1] - kept[index + 1] + 10)

    while len(kept) > most + 1:
        del kept[min(range(1, len(kept) - 1), key=harm)]
    return kept[1:]
