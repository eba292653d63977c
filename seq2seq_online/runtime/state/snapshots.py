"""Copies of a model's variables, which save replaying the journal from its start.

They are not synced: TensorFlow checks each tensor's checksum, and a damaged one is made again.
"""

import logging
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from seq2seq_online.runtime.results import Status
from seq2seq_online.runtime.state.journal import Journal
from seq2seq_online.storage.permissions import make_private

MOST = 5  # beside the base's
_NAME = re.compile(r"(\d+)-(\w+)")
_DRAFT = ".draft-"
_log = logging.getLogger(__name__)


class Snapshots:
    """Each is a folder named STEP-STATE, laid out like a SavedModel's `variables`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        for draft in folder.glob(f"{_DRAFT}*"):
            shutil.rmtree(draft, ignore_errors=True)

    def all(self) -> dict[Status, Path]:
        return snapshots_in(self._folder)

    def save(self, status: Status, write: Callable[[Path], object]) -> None:
        """`write` makes the folder that it is given. A failure loses no edit, so is only logged."""
        with self._lock:
            if status in self.all():
                return
            try:
                self._folder.mkdir(0o700, exist_ok=True)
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
        with self._lock:
            found, base = self.all(), journal.base
            useful = [status.step for status in found if journal.holds(status) and status != base]
            kept = [base.step, *thinned(base.step, useful)]
            for status, path in found.items():
                if not (journal.holds(status) and status.step in kept):
                    self.discard(path)


def snapshots_in(folder: Path) -> dict[Status, Path]:
    named = ((_NAME.fullmatch(path.name), path) for path in folder.glob("*"))
    return {Status(int(name[1]), name[2]): path for name, path in named if name}


def thinned(base: int, steps: Sequence[int]) -> list[int]:
    """At most MOST of `steps`: the newest, and others ever further apart with age.

    Undoing an edit then replays a number of edits in proportion to that edit's age.
    """
    kept = [base, *sorted(steps)]

    def harm(index: int) -> float:
        """Edits replayed for each one after the undone edit, at worst, without this snapshot."""
        return (kept[-1] - kept[index - 1]) / (kept[-1] - kept[index + 1] + 10)

    while len(kept) > MOST + 1:
        del kept[min(range(1, len(kept) - 1), key=harm)]
    return kept[1:]
