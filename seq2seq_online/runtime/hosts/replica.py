"""A loaded model, kept in step with a journal.

A model's `state` is a fingerprint chained through its updates, and the journal records it after
each edit. So the state alone tells how many of the edits a model, a snapshot or a version holds.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from tqdm import tqdm

from seq2seq_online.artifact.folder import IN_CONTEXT, Export
from seq2seq_online.errors import ModelError, RefusedError, StateError
from seq2seq_online.runtime.hosts.locks import ReadWriteLock
from seq2seq_online.runtime.results import Status
from seq2seq_online.runtime.state.folder import StateFolder
from seq2seq_online.runtime.state.journal import Entry

T = TypeVar("T")
_QUIET_SECONDS = 3  # a replay that takes longer shows its progress


class Model(Protocol):
    def call(self, signature: str, **inputs: list[Any]) -> dict[str, Any]: ...

    def close(self) -> None: ...


class Replica(ABC):
    """Threads may call any method: reads run side by side, and changes alone."""

    def __init__(self, export: Export, folder: StateFolder) -> None:
        self.export, self.folder, self.journal = export, folder, folder.journal
        self._lock = ReadWriteLock()
        self._closed = False

    @abstractmethod
    def read(self, work: Callable[[Model], T]) -> T:
        """Does `work`, which changes nothing, on a model that holds just the journal's edits."""

    @abstractmethod
    def learn(self, entry: Entry) -> tuple[Entry, bool]:
        """The entry as journalled, and whether it is new: a repeat of its id's text is not."""

    @abstractmethod
    def withdraw(self, ids: Sequence[str] | None) -> list[Entry]:
        """Unlearns every edit of these ids, or of all, and returns them."""

    @abstractmethod
    def publish(self, export_dir: Path, read_only: bool) -> Path: ...

    def close(self) -> None:
        """Waits for the calls under way, and refuses later ones."""
        with self._lock.writing():
            self._closed = True

    def repeated(self, entry: Entry) -> Entry | None:
        """The last entry of this id, if it has these texts and this context."""
        for last in [] if entry.id is None else self.journal.entries(entry.id, last=1):
            if last.texts == entry.texts:
                return last
        return None

    def _reading(self) -> AbstractContextManager[None]:
        return self._if_open(self._lock.reading())

    def _writing(self) -> AbstractContextManager[None]:
        return self._if_open(self._lock.writing())

    @contextmanager
    def _if_open(self, turn: AbstractContextManager[None]) -> Iterator[None]:
        with turn:
            if self._closed:
                raise ModelError("This Translator is closed. Load the model again.")
            yield

    def _replay(self, model: Model, start: Status, entries: Sequence[Entry]) -> Iterator[Entry]:
        """Learns `entries` again, each with the settings that it was first learnt with."""
        if entries and not self.export.metadata["learners"]:
            raise ModelError(
                f"{self.export.folder} is read-only, and lacks {len(entries)} of the journal's "
                "edits. Use a version that can learn."
            )
        with tqdm(entries, "replaying", unit="edit", delay=_QUIET_SECONDS, mininterval=1) as shown:
            for entry in shown:
                try:
                    entry = apply(model, entry, start)
                except RefusedError as error:
                    if error.code == "STATE_MISMATCH":
                        raise
                    raise StateError(
                        f"The edit {entry.id!r} cannot be learnt again ({error}) Undo it first, or "
                        "move the others to a new state folder with `carry`."
                    ) from error
                start = entry.status
                yield entry

    def _reconcile(self, start: Status, replayed: Sequence[Entry]) -> None:
        """The texts are the truth: where they now lead to other states, those are recorded."""
        if replayed and replayed[-1].status != self.journal.head:
            self.journal.rewrite(start.step, replayed)


def status_of(model: Model) -> Status:
    reply = model.call("status", ping=[0])
    return Status(reply["step"][0], reply["state"][0].decode())


def apply(model: Model, entry: Entry, expected: Status) -> Entry:
    """Sends an entry's update, and returns the entry with the model's answer filled in."""
    texts = {"source": [entry.source], "target": [entry.target], "expected_state": [expected.state]}
    if entry.signature.endswith(IN_CONTEXT):
        texts["context"] = [entry.context]
    reply = model.call(entry.signature, **texts, **json.loads(entry.inputs))
    return entry._replace(
        loss=reply["loss"][0],
        step=reply["step"][0],
        state=reply["state"][0].decode(),
        doubtful=reply.get("doubtful", [False])[0],  # earlier releases' exports do not say
    )
