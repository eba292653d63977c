"""A model in a server, which may restart or load another version at any moment.

Reads share the lock, a call at a time, and an update has it alone. Serving cannot go back, so an
undo rebuilds the model here. That copy takes every call until the server has loaded it.
"""

import json
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from seq2seq_online.artifact.folder import Export, new_version
from seq2seq_online.artifact.graph_file import GRAPH
from seq2seq_online.errors import (
    ConfigError,
    ModelError,
    RefusedError,
    StateError,
    UnavailableError,
)
from seq2seq_online.runtime.hosts.serving import ServingModel
from seq2seq_online.runtime.replicas.local_replica import LocalReplica
from seq2seq_online.runtime.replicas.replica import (
    Choose,
    Model,
    Replica,
    apply,
    ending_in,
    status_of,
)
from seq2seq_online.runtime.results import Erased, Status
from seq2seq_online.runtime.state.folder import StateFolder, unedited_version
from seq2seq_online.runtime.state.journal import Entry

_ATTEMPTS = 3
SWAP_SECONDS, POLL_SECONDS = 120.0, 0.2  # waiting for the server to load a published version


def served_export(model: Model, name: str) -> Export:
    """What the server says of its model. `name` stands where a folder would, in messages."""
    return Export.described(Path(name), model.call("status", ping=[0])["metadata"][0])


class ServedReplica(Replica):
    most_characters = 8_000  # an edit waits for the part that is under way

    def __init__(
        self, export: Export, folder: StateFolder, model: ServingModel, export_dir: Path | None
    ) -> None:
        """The caller closes `folder`.

        `export_dir` is the folder that the server watches, or the version in it that a new state
        folder is to start from.
        """
        super().__init__(export, folder)
        self._model, self._export_dir = model, export_dir and export_dir.absolute()
        if self._export_dir and (self._export_dir / GRAPH).exists():
            self._export_dir = self._export_dir.parent
        self._published: Status | None = None
        self._rebuilding = threading.Lock()  # taken before the replica's own lock
        self._stand_in: LocalReplica | None = None
        self._in_doubt = True  # whether the server may have learnt the journal's pending edit
        if export_dir:
            self._local_export()
        if self.journal.export_id is None:
            self.journal.begin(export.id, self._own_start(export_dir))
        if self.journal.pending:
            model.assume_update(self.journal.head.state)
        self._retrying(self._settle)

    @contextmanager
    def reading(self, sources: Sequence[str] = ()) -> Iterator[Model]:
        """Updates may pass between its calls."""
        yield self

    def status(self) -> Status:
        with self._reading():
            if self._stand_in:
                return self._stand_in.status()
        return status_of(self)

    def update(self, choose: Choose) -> list[Entry]:
        with self._writing():
            if self._stand_in:
                return self._stand_in.update(choose)
            self._retrying(self._settle)
            if not (entries := choose()):
                return []
            # Written first, so that if the reply is lost, or this process is, the state that the
            # server has gone on to is known for this update's.
            self.journal.set_pending(*entries)
            self._in_doubt = False
            try:
                self._retrying(self._send_pending)
            finally:
                if not self._in_doubt:
                    self.journal.set_pending()
            return self.journal.after(self.journal.head.step - len(entries))

    def withdraw(self, ids: Sequence[str] | None, wait: bool = True) -> list[Entry]:
        """Always waits."""
        with self._standing_in(ids) as (local, gone):
            self._swap_in(local, gone)
        return gone

    def erase(self, ids: Sequence[str] | None) -> Erased:
        with self._standing_in(ids) as (local, gone):
            return local.erase_withdrawn(ids, partial(self._swap_in, local, gone))

    def catch_up(self) -> None:
        with self._rebuilding:
            pass

    def publish(self, export_dir: Path, read_only: bool) -> Path:
        if read_only and self._export_dir and export_dir.resolve() == self._export_dir.resolve():
            raise ConfigError(
                f"A read-only version in {export_dir} would stop {self.export.folder} learning. "
                "Publish it to the readers' own folder."
            )
        with self._rebuilding, self._rebuilt() as local:
            return local.publish(export_dir, read_only)

    def close(self) -> None:
        with self._rebuilding:
            super().close()
        self._model.close()

    def call(self, signature: str, **inputs: list[Any]) -> dict[str, Any]:
        """A read, which is made again if the server turns out to have lost an edit."""
        for _ in range(_ATTEMPTS):
            with ExitStack() as held:
                held.enter_context(self._reading())
                if self._stand_in:
                    with self._stand_in.reading(inputs.get("source", [])) as fork:
                        held.close()
                        return fork.call(signature, **inputs)
                head, reply = self.journal.head, self._model.call(signature, **inputs)
                # Asked afterwards: a server that has forgotten does not remember by itself.
                if self._only_follows() or status_of(self._model) == head:
                    return reply
            with self._writing():
                if not self._stand_in:
                    self._retrying(self._catch_up)
        raise UnavailableError(f"{self.export.folder} keeps restarting. Try again later.")

    @contextmanager
    def _standing_in(self, ids: Sequence[str] | None) -> Iterator[tuple[LocalReplica, list[Entry]]]:
        """Withdraws these ids from a model here, which takes every call until the block ends."""
        with self._rebuilding, self._rebuilt() as local:
            with self._writing():
                local.finish_pending()
                gone, self._stand_in = local.set_aside(ids), local
            try:
                yield local, gone
                local.catch_up()
            finally:
                with self._writing():
                    self._stand_in = None
            with self._writing():
                self._retrying(self._catch_up)

    def _swap_in(self, local: LocalReplica, gone: list[Entry]) -> None:
        if gone:
            self._replace_served(local)
            self._await_unlearnt()

    def _own_start(self, export_dir: Path | None) -> Status:
        """Has the server run what a new journal starts from: no edits, unless a version is named.

        What it runs now may hold another client's, which `undo` publishes unasked.
        """
        served = status_of(self._model)
        if not self.folder.path:
            return served
        if not export_dir:
            if served.step:
                raise StateError(
                    f"{self.export.folder} holds {served.step} updates that are not in "
                    f"{self.folder.path}, and may be another client's. Use the state folder that "
                    "made them. Or connect with export_dir: the folder of versions, to start "
                    "without them, or the version that holds them, to start with them."
                )
            return served
        if served not in [version.learnt for version in self._local_export().relatives()]:
            raise StateError(
                f"{self.export.folder} holds updates that are neither published nor in "
                f"{self.folder.path}. Use the state folder that made them, or restart the "
                "server to drop them."
            )
        start = unedited_version(export_dir)
        if start.id != self.export.id:
            raise ConfigError(
                f"{self.folder.path} would start from {start.folder}, which is another model than "
                f"{self.export.folder}. Name the version to start from."
            )
        if served != start.learnt:  # Serving loads only the highest number
            copy = partial(shutil.copytree, start.folder)
            new_version(self._watched_folder(), copy, is_swap=True)
            self._await_version(lambda status: status == start.learnt, "The new state folder needs")
        return Status(*start.learnt)

    def _retrying(self, step: Callable[[], None]) -> None:
        """Safe, since every update names the state that it expects, and none overlaps another."""
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                return step()
            except RefusedError as error:
                if error.code != "STATE_MISMATCH" or not attempts_left:
                    raise
            except _NoReplyError as error:
                if not attempts_left:
                    raise UnavailableError(
                        f"{error} An edit that was under way may be learnt yet: send it again "
                        "under the same id, and it is learnt once."
                    ) from error

    def _settle(self) -> None:
        """Catches up, and finishes an earlier caller's edit, whose refusal is not this one's."""
        try:
            self._send_pending()
        except RefusedError as error:
            if error.code == "STATE_MISMATCH":
                raise

    def _send_pending(self) -> None:
        self._catch_up()
        if pending := self.journal.pending:
            was_in_doubt, self._in_doubt = self._in_doubt, True
            try:
                with _updating():
                    self.journal.append(*apply(self._model, pending, self.journal.head))
            except RefusedError as error:
                self._in_doubt = was_in_doubt
                if error.code != "STATE_MISMATCH":
                    self.journal.set_pending()
                raise
            except ModelError:  # an answer too, and one that sending it again would not change
                self.journal.set_pending()
                raise

    def _catch_up(self) -> None:
        self._model.await_update()
        status, pending = status_of(self._model), self.journal.pending if self._in_doubt else []
        if not self.journal.holds(status):
            is_next = status.step == self.journal.head.step + len(pending)
            if pending and is_next and self._is_same_export():
                self.journal.append(*ending_in(pending, status))
            elif self.journal.once_held(status):
                status = self._await_swap()
            elif self._only_follows():
                self.journal.begin(self.export.id, status)
        if not self.journal.holds(status):
            if not self._is_same_export():
                raise self.folder.foreign(self.export)
            raise StateError(
                f"{self.export.folder} is not in a state that the journal's edits lead to: another "
                "client has updated it, or published to it. Keep to one writer, and restart the "
                "server on the version that the edits started from, or one published from them. "
                "Or move them to a new state folder with `carry`."
            )
        with _updating():
            list(self._replay(self._model, status))

    def _only_follows(self) -> bool:
        """A client without a state folder or an edit takes the server as it finds it."""
        return not self.folder.path and self.journal.head == self.journal.base

    def _is_same_export(self) -> bool:
        metadata = json.loads(self._model.call("status", ping=[0])["metadata"][0])
        return metadata["export_id"] == self.export.id

    def _await_swap(self) -> Status:
        """The server holds a withdrawn edit, which only a new version can take from it."""
        if self._published != self.journal.head:
            with self._rebuilt() as local:
                self._replace_served(local)
        return self._await_unlearnt()

    def _await_unlearnt(self) -> Status:
        return self._await_version(
            lambda status: not self._is_withdrawn(status), "The edit is undone in"
        )

    def _await_version(self, is_loaded: Callable[[Status], bool], why: str) -> Status:
        deadline = time.monotonic() + SWAP_SECONDS
        while not is_loaded(status := status_of(self._model)):
            if time.monotonic() > deadline:
                raise UnavailableError(
                    f"{why} the newest version in {self._export_dir}, but {self.export.folder} "
                    "has not loaded it. Check that it watches that folder."
                )
            time.sleep(POLL_SECONDS)
        return status

    def _is_withdrawn(self, status: Status) -> bool:
        return self.journal.once_held(status) and not self.journal.holds(status)

    def _replace_served(self, local: LocalReplica) -> None:
        version = local.publish(self._watched_folder(), read_only=False, is_swap=True)
        self._published = Status(*Export.find(version).learnt)

    def _rebuilt(self) -> closing[LocalReplica]:
        return closing(LocalReplica(self._local_export(), self.folder, lazily=True))

    def _watched_folder(self) -> Path:
        if not self._export_dir:
            raise ConfigError(
                f"Undoing an edit in {self.export.folder}, or publishing it, rebuilds the model "
                "here. Connect with export_dir, the folder that the server loads versions from."
            )
        return self._export_dir

    def _local_export(self) -> Export:
        export = Export.find(self._watched_folder(), with_swaps=True)
        if export.id != self.export.id or export.folder == self._export_dir:
            raise ConfigError(
                f"{self._export_dir} is not the folder of numbered versions that "
                f"{self.export.folder} is loaded from."
            )
        return export


class _NoReplyError(Exception):
    """Unlike an unanswered read, which the model has retried already, this is worth a retry."""


@contextmanager
def _updating() -> Iterator[None]:
    try:
        yield
    except UnavailableError as error:
        raise _NoReplyError(*error.args) from error
