"""A state folder: a journal, snapshots, and a lock that keeps other processes out."""

import errno
import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from seq2seq_online.artifact.folder import Export, check_not_a_pattern, sync
from seq2seq_online.errors import StateError
from seq2seq_online.formats.languages import describe, name_of
from seq2seq_online.runtime.results import Status
from seq2seq_online.runtime.state.journal import Journal
from seq2seq_online.runtime.state.snapshots import Snapshots, snapshots_in
from seq2seq_online.storage.database import files_of
from seq2seq_online.storage.permissions import make_private

JOURNAL, SNAPSHOTS, LOCK = "journal.sqlite", "snapshots", "lock"
RECORDS, MEMORIES = "server.sqlite", "memories"  # a server's: each memory is a state folder
CARRYING, CARRIED = "carrying.json", "carried.json"  # where `carry` is, or was, filling it from
_log = logging.getLogger(__name__)


class StateFolder:
    """Without a `path`, the journal is in RAM and there are no snapshots."""

    def __init__(self, path: str | Path | None, export: Export, is_claimed: bool = False) -> None:
        """`is_claimed` says that the caller holds the lock, as `carry` does till it has done."""
        self.path = None if path is None else Path(path).absolute()
        self.snapshots: Snapshots | None = None
        with ExitStack() as held:
            if self.path:
                if not is_claimed:
                    held.enter_context(claimed(self.path))
                    check_not_half_carried(self.path)
                with stored_journal(self.path) as stored:  # so that a refusal changes nothing
                    if stored and stored.export_id != export.id:
                        raise self.foreign(export)
                    self.snapshots = Snapshots(self.path / SNAPSHOTS)
                    if stored:
                        self.snapshots.prune(stored)
                self.journal = held.enter_context(closing(Journal(self.path / JOURNAL)))
            else:
                self.journal = Journal()  # never closed, so that `history` outlasts the model
            if self.journal.export_id is None:
                self.journal.set_languages(export.languages)
            self._held = held.pop_all()

    def foreign(self, export: Export) -> StateError:
        """The error for a model that the journal's edits were not learnt on."""
        if not self.path:
            return StateError(f"{export.folder} is now another model. Connect again.")
        return StateError(
            f"{self.path} belongs to another model than {export.folder}. Give the version that it "
            f"was made with, or move all that it holds to the new one: {_how_to_carry(self.path)}."
        )

    def close(self) -> None:
        self._held.close()


def version_for(model: str | Path, state_dir: str | Path | None) -> Export:
    """The version of `model` to open `state_dir` with. Refuses a folder that is in use.

    A version that is named outright is taken as it is, and without a state folder an export
    folder stands for its newest. But that may have been published with another client's edits. So
    a state folder gets the newest version that holds no edits but its own.
    """
    newest = Export.find(model)
    if state_dir is None:
        return newest
    path = Path(state_dir).absolute()
    check_pair(newest, path)
    check_not_in_use(path)
    if newest.folder == Path(model):
        return newest
    with stored_journal(path) as journal:
        if not journal:
            return unedited_version(model)
        found = Export.all_in(Path(model))
        related = [version for version in found if version.id == journal.export_id]
        own = [version for version in related if journal.knows(Status(*version.learnt))]
    chosen = (own or related or [newest])[0]
    if chosen.id != newest.id and not newest.is_published:
        message = "%s stays with %s, which it was made with. To move it to %s: %s."
        _log.warning(message, path, chosen.folder, newest.folder, _how_to_carry(path))
    return chosen


def unedited_version(model: str | Path) -> Export:
    """Where a new state folder starts: the version named, or the newest that holds no edits."""
    newest = Export.find(model)
    if newest.folder == Path(model):
        return newest
    for version in Export.all_in(Path(model)):
        if not version.holds_edits:
            return version
    message = "Every version in %s holds edits. The new state folder starts from those in %s."
    _log.warning(message, model, newest.folder)
    return newest


def root_of(path: Path) -> Path:
    """The server's folder, if `path` is one of its memories, and else `path` itself."""
    is_memory = path.parent.name == MEMORIES and (path.parents[1] / RECORDS).exists()
    return path.parents[1] if is_memory else path


def pair_of(path: Path) -> str:
    """`en-fr` for a server's `memories/2.en-fr`, and "" for a folder of its first pair."""
    return path.name.partition(".")[2] if root_of(path) != path else ""


def check_pair(export: Export, path: Path) -> None:
    """In a server's folder, each language pair of a memory has a state folder of its own."""
    root, name = root_of(path), name_of(export.languages)
    memory = path.name.partition(".")[0] if root != path else "1"
    if pair_of(path) == name:
        return
    if any(root.glob(f"{MEMORIES}/*.{name}")):
        wanted = root / MEMORIES / f"{memory}.{name}"
    elif pair_of(path):
        with stored_journal(root) as journal:
            if not journal or journal.languages != export.languages:
                return  # which is refused as any other model is
        wanted = root if memory == "1" else root / MEMORIES / memory
    else:
        return
    raise StateError(
        f"{export.folder} is {describe(export.languages)}, but {path} is for another language "
        f"pair. Give --state_dir={wanted}."
    )


def is_empty(path: Path) -> bool:
    return path.is_dir() and all(entry.name in (LOCK, "lost+found") for entry in path.iterdir())


def check_exists(path: Path) -> None:
    if not any(file.exists() for file in [*files_of(path / JOURNAL), path / SNAPSHOTS]):
        problem = "" if path.exists() else ": it does not exist"
        raise StateError(
            f"{path} holds no journal{problem}. Give the --state_dir of `learn` or `serve`."
        )


def check_not_in_use(path: Path) -> None:
    """Answers at once what opening the folder would say only after TensorFlow's import."""
    with kept_still(path):
        check_not_half_carried(path)


def check_not_half_carried(path: Path) -> None:
    if (path / CARRYING).exists():
        raise StateError(f"{path} is not whole yet. Run the `carry` that was filling it again.")


@contextmanager
def read_journal(path: Path) -> Iterator[Journal]:
    """A copy of a state folder's journal. It may be read-only, or in use by another process."""
    check_not_half_carried(path)
    check_exists(path)
    with stored_journal(path) as journal:
        if not journal:
            raise StateError(f"{path / JOURNAL} is empty. Nothing has been learnt with {path}.")
        yield journal


@contextmanager
def stored_journal(path: Path) -> Iterator[Journal | None]:
    """A checked copy of the journal, or None if the folder is new. Changes nothing."""
    snapshots = snapshots_in(path / SNAPSHOTS)  # first: a running learner may be adding to both
    with ExitStack() as held:
        journal = None
        if any(file.exists() for file in files_of(path / JOURNAL)):
            journal = held.enter_context(closing(Journal(path / JOURNAL, read_only=True)))
        if journal and journal.export_id:
            for status in snapshots:
                _check_not_behind(journal, status, path)
            yield journal
        elif (path / SNAPSHOTS).exists():
            raise StateError(
                f"{path} has {SNAPSHOTS}, but its {JOURNAL} is missing or empty. Restore it from a "
                "backup, or choose another state folder."
            )
        else:
            yield None


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Makes the folder its owner's alone, and locks it until the block or the process ends."""
    check_not_a_pattern(path)
    try:
        missing = [folder for folder in [path, *path.parents] if not folder.exists()]
        path.mkdir(0o700, parents=True, exist_ok=True)
        for folder in missing:
            sync(folder.parent)
        if not os.access(path, os.W_OK, effective_ids=True):  # as each commit must
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        (path / LOCK).touch(0o600)
    except OSError as error:
        raise _unwritable(path, error) from error
    with _locked(path, "a", fcntl.LOCK_EX):
        ours = [path / name for name in (SNAPSHOTS, LOCK, MEMORIES, CARRYING, CARRIED)]
        ours += [*files_of(path / JOURNAL), *files_of(path / RECORDS)]
        # A folder that holds other things too, as a home folder does, is not ours to close.
        for entry in [path] if set(path.iterdir()) <= set(ours) else ours:
            make_private(entry)
        yield


@contextmanager
def kept_still(path: Path) -> Iterator[None]:
    """Keeps learners out of a folder, which may be read-only or missing, and changes nothing."""
    with ExitStack() as held:
        if (path / LOCK).exists():
            held.enter_context(_locked(path, "r", fcntl.LOCK_SH))
        yield


@contextmanager
def _locked(path: Path, mode: str, kind: int) -> Iterator[None]:
    with ExitStack() as held:
        try:
            fcntl.flock(held.enter_context((path / LOCK).open(mode)), kind | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StateError(
                f"{path} is in use by another process or Translator. Stop or close that one first."
            ) from None
        except OSError as error:
            raise _unwritable(path, error) from error
        yield


def _check_not_behind(journal: Journal, snapshot: Status, path: Path) -> None:
    # Format 1 did not record the snapshots of an undo that was interrupted.
    is_of_an_undo = journal.stored_format == 1 and snapshot.step < journal.head.step
    if not journal.knows(snapshot) and not is_of_an_undo:
        raise StateError(
            f"{path / JOURNAL} has lost edits: it ends at step {journal.head.step}, and does not "
            f"lead to the snapshot of step {snapshot.step}. Nothing was changed. Restore the whole "
            f"folder from a backup, or move {path / SNAPSHOTS} away to go on without those edits."
        )


def _unwritable(path: Path, error: OSError) -> StateError:
    return StateError(
        f"{path} cannot be written ({error.strerror}). Give a folder that you can write in."
    )


def _how_to_carry(path: Path) -> str:
    return f"`carry --model=NEW_MODEL --state_dir={root_of(path)} --output_dir=NEW_FOLDER`"
