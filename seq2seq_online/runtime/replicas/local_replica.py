"""A model in this process, which can be saved, put back to an earlier state, and published.

The lock is held only for one update, or to take a fork. All that is slow works on a fork: reads,
snapshots, publishing and replays. The model always holds a first part of the journal. After a
withdrawal that is not the whole of it, until a replay catches up and its fork takes over.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from seq2seq_online.artifact.folder import DRAFT, Export, check_export_dir, sync
from seq2seq_online.artifact.publishing import publish
from seq2seq_online.errors import ConfigError, Error, RefusedError, StateError
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.replicas.backlog import Backlog
from seq2seq_online.runtime.replicas.replica import (
    Choose,
    Model,
    ReadWriteLock,
    ReplayError,
    Replica,
    apply,
    ending_in,
    status_of,
)
from seq2seq_online.runtime.replicas.restoring import RestorePoints
from seq2seq_online.runtime.results import Erased, Status
from seq2seq_online.runtime.state.folder import SNAPSHOTS, StateFolder
from seq2seq_online.runtime.state.journal import Entry, Journal
from seq2seq_online.startup import return_freed_memory

# A snapshot is due when replaying what it would save takes this long, and so many times as long
# as the last snapshot took. Snapshots then cost at most a thirtieth of the time spent learning.
SECONDS_A_SNAPSHOT, WORK_A_SNAPSHOT = 2.0, 30
_log = logging.getLogger(__name__)


class LocalReplica(Replica):
    def __init__(self, export: Export, folder: StateFolder, lazily: bool = False) -> None:
        """The caller closes `folder`, after this. With `lazily`, nothing is replayed yet."""
        super().__init__(Export(export.folder.absolute(), export.metadata), folder)
        self._model = InProcessModel(export)
        loaded = status_of(self._model)
        self._held: Status | None = loaded  # None during an update, or after one that failed
        self._points = RestorePoints(self.export, loaded, folder)
        self._backlog: Backlog | None = None
        self._unsaved_seconds = 0.0
        self._background = ThreadPoolExecutor(1, "snapshots and replays")
        self._planned: set[Callable[[], None]] = set()
        self._is_closing = False
        # Whoever needs several takes them in this order, and the replica's own lock last.
        self._publishing = threading.Lock()  # or two threads would take the same number
        self._replaying = threading.Lock()
        self._admitting = ReadWriteLock()  # edits share it, and a replay may shut them out
        if self.journal.export_id is None:
            self.journal.begin(export.id, loaded)
        if not self.journal.knows(loaded):
            _log.warning(
                "%s does not start the journal in %s. Only that folder's edits are used.",
                export.folder,
                folder.path,
            )
        if not lazily:
            try:
                self.catch_up()
            except ReplayError as error:  # it must open, for that edit to be undone
                _log.warning("%s", error)
            self.finish_pending()

    def finish_pending(self) -> None:
        """Learns the update that was on its way to a server, which may hold it already."""
        if (pending := self.journal.pending) and self.export.metadata["learners"]:
            self.catch_up()
            try:
                self.update(lambda: pending)
            except RefusedError:
                self.journal.set_pending()

    @contextmanager
    def reading(self, sources: Sequence[str] = ()) -> Iterator[Model]:
        with self._writing():
            backlog = self._behind()
            fork = self._model.fork()
        with closing(fork):
            if backlog:
                backlog.teach(fork, sources)
            yield fork

    def status(self) -> Status:
        with self._writing():
            if not self._behind():
                return status_of(self._model)
            if not (head := self.journal.head).state:  # an undo's replay has yet to get there
                return head
        with self._caught_up() as held:  # so that a state is named only once the model is in it
            return held

    def update(self, choose: Choose) -> list[Entry]:
        with self._admitting.reading(), self._writing():
            if not (entries := choose()):
                return []
            if self._behind():
                return self._leave_to_replay(entries)
            try:
                return self._update_model(entries)
            except StateError as error:
                failure = error
        self.catch_up()  # the model has learnt what the journal could not take
        raise failure

    def withdraw(self, ids: Sequence[str] | None, wait: bool = True) -> list[Entry]:
        gone = self.set_aside(ids)
        if wait:
            self.catch_up()
        else:
            self._plan(self._catch_up_unasked)
        return gone

    def set_aside(self, ids: Sequence[str] | None) -> list[Entry]:
        """The part of `withdraw` that needs no replay. If it fails, nothing has changed."""
        with self._writing():
            found = [self.journal.changes()] if ids is None else map(self.journal.changes, ids)
            # A term may be named twice: by its own id, and by its call's.
            gone = list(dict.fromkeys(entry for entries in found for entry in entries))
            head = self.journal.head.step
            first = min((entry.step for entry in gone), default=head + 1)
            fork, start = self._points.latest(self._model, self._held, first - 1)
            with closing(fork):
                self._check_can_replay(head - len(gone) - start.step)
                if ids is None:
                    self.journal.reset()
                else:
                    self.journal.withdraw(gone)
                self._take_over(fork, start)
            return gone

    def erase(self, ids: Sequence[str] | None) -> Erased:
        self.set_aside(ids)
        return self.erase_withdrawn(ids, self.catch_up)

    def erase_withdrawn(self, ids: Sequence[str] | None, replay: Callable[[], object]) -> Erased:
        """Those of `ids`, or all, with any withdrawn copies of their texts under other ids.

        `replay` finishes the withdrawal. It is slow, so the texts are removed before it. Each step
        can be repeated, and the ids go last. So the same call finishes one that was killed.
        """
        with self._publishing:  # waits for a version that is being written, which may hold them
            pass
        journal, wanted = self.journal, set(ids or ())
        withdrawn = journal.withdrawn_changes()
        pairs = {entry.texts[:2] for entry in withdrawn if ids is None or entry.names & wanted}
        gone = [entry for entry in withdrawn if entry.texts[:2] in pairs]
        if left := self._points.prune():
            raise StateError(f"{left[0]} cannot be removed. Remove it, and erase again.")
        if self.folder.path and (self.folder.path / SNAPSHOTS).exists():
            sync(self.folder.path / SNAPSHOTS)
        unnamed = [] if ids is None else [e for e in journal.pending if not e.names & wanted]
        journal.set_pending(*unnamed)
        journal.blank(gone)
        replay()
        erased_ids = {entry.id for entry in gone}
        holders = [
            path
            for path, status in _versions(self.export, journal).items()
            if journal.had_any(status, erased_ids)
        ]
        journal.drop_blanks(erased_ids)
        erased = Erased([entry.edit for entry in gone if not entry.kind], holders)
        erased.terms = [entry.term for entry in gone if entry.kind]
        return erased

    def catch_up(self) -> None:
        with self._caught_up():
            pass

    def publish(self, export_dir: Path, read_only: bool, is_swap: bool = False) -> Path:
        check_export_dir(export_dir)  # before the journal notes it
        with self._publishing:
            with self._caught_up() as held:
                self.journal.note_publishing(export_dir.resolve(), held)
                fork = self._model.fork()
            with closing(fork):
                # The new version may outlive the base's, and undo must be able to start from there.
                self._points.save_base(fork)
                return publish(self.export, fork.save, held, export_dir, read_only, is_swap)

    def close(self) -> None:
        self._is_closing = True
        self._background.shutdown()
        with self._publishing, self._replaying:
            super().close()
        if self._held and self._unsaved_seconds:
            self._points.save(self._model, self._held)
        self._points.prune()
        self._model.close()
        self._backlog = None
        return_freed_memory()

    def _update_model(self, entries: list[Entry]) -> list[Entry]:
        before, began = self.journal.head, time.monotonic()
        try:
            self._held = None
            entries = apply(self._model, entries, before)
        except RefusedError:
            self._held = before
            raise
        except KeyboardInterrupt:  # which Python raises only after the graph has run
            self._held = now = status_of(self._model)
            if now != before:
                self.journal.append(*ending_in(entries, now))
            raise
        self._held = entries[-1].status
        self.journal.append(*entries)
        self._unsaved_seconds += time.monotonic() - began
        if self._is_worth_saving(self._unsaved_seconds):
            self._plan(self._snapshot)
        return entries

    def _leave_to_replay(self, entries: list[Entry]) -> list[Entry]:
        """Journals them for the replay to learn, once a fork has shown that it takes them."""
        assert self._held
        with closing(self._model.fork()) as fork:
            tried = apply(fork, entries, self._held)
        entries = ending_in(tried, Status(self.journal.head.step + len(tried), ""))
        self.journal.append(*entries)
        return entries

    def _behind(self) -> Backlog | None:
        """The edits that the model lacks, if any. A replay is then under way, or is begun."""
        if self._held == self.journal.head:
            return None
        held = self._held if self._held and self.journal.holds(self._held) else self._go_back()
        if held == self.journal.head:
            return None
        if not self._replaying.locked():
            self._plan(self._catch_up_unasked)
        self._backlog = self._backlog or Backlog(self.export, held.step)
        self._backlog.extend(self.journal.after(self._backlog.step))
        return self._backlog

    def _go_back(self) -> Status:
        fork, status = self._points.latest(self._model, self._held, self.journal.head.step)
        with closing(fork):
            self._take_over(fork, status)
        return status

    def _take_over(self, model: InProcessModel, status: Status) -> None:
        if status != self._held:
            self._unsaved_seconds = 0.0
        old, self._model, self._held, self._backlog = self._model, model.fork(), status, None
        old.close()

    @contextmanager
    def _caught_up(self, gives_up: Callable[[], bool] = lambda: False) -> Iterator[Status]:
        """Replays what the model lacks, and then holds the lock.

        That goes in rounds, each to where the journal ended at its start. If edits come as fast as
        they are replayed, they have to wait for the last round, though reads do not.
        """
        with self._replaying, ExitStack() as edits_wait:
            left_before, reached, is_last = math.inf, None, False
            while True:
                with self._writing():
                    head = self.journal.head
                    held = head if self._held == head else self._go_back()
                    # Over Serving, edits reach the journal even during the last round.
                    if held == head or (is_last and held == reached) or gives_up():
                        yield held
                        return
                    fork = self._model.fork()
                if not is_last and head.step - held.step >= left_before:
                    edits_wait.enter_context(self._admitting.writing())
                    is_last = True
                reached = self._advance(fork, held, gives_up)
                left_before = head.step - held.step if reached else math.inf

    def _advance(
        self, fork: InProcessModel, held: Status, gives_up: Callable[[], bool]
    ) -> Status | None:
        """Replays one round on `fork`, which then takes over. Returns the state that it reached.

        That is None, and `fork` is dropped, if an edit in it was withdrawn meanwhile.
        """
        unsaved, began = self._unsaved_seconds, time.monotonic()
        with closing(fork):
            try:
                for status in self._replay(fork, held):
                    held, unsaved = status, unsaved + time.monotonic() - began
                    if gives_up():
                        break
                    if self._is_worth_saving(unsaved):
                        self._points.save(fork, held)
                        unsaved = 0.0
                    began = time.monotonic()
            finally:  # what was done is kept, even after Ctrl+C or a refusal
                with self._writing():
                    is_sound = self.journal.holds(held) and status_of(fork) == held
                    if is_sound and not (self._held and self._held.step >= held.step):
                        self._take_over(fork, held)
                        self._unsaved_seconds = unsaved
        return held if is_sound else None

    def _catch_up_unasked(self) -> None:
        try:
            with self._caught_up(gives_up=lambda: self._is_closing):
                pass
        except Error as error:
            _log.warning("The replay in %s stopped: %s", self.folder.path or "memory", error)

    def _plan(self, work: Callable[[], None]) -> None:
        """Has another thread do `work`, so that the caller does not wait."""

        def run() -> None:
            self._planned.discard(work)
            work()

        if work not in self._planned:
            self._planned.add(work)
            with suppress(RuntimeError):  # closing, or the main thread has ended; no edit is lost
                self._background.submit(run)

    def _is_worth_saving(self, seconds: float) -> bool:
        wait = max(SECONDS_A_SNAPSHOT, WORK_A_SNAPSHOT * self._points.seconds_to_save)
        return bool(self.folder.snapshots) and seconds >= wait

    def _snapshot(self) -> None:
        with self._writing():
            if not ((held := self._held) and self._is_worth_saving(self._unsaved_seconds)):
                return
            fork, self._unsaved_seconds = self._model.fork(), 0.0
        with closing(fork):
            self._points.save(fork, held)


def _versions(export: Export, journal: Journal) -> dict[Path, Status]:
    """Those beside `export`, and wherever the journal, or one carried into it, was published."""
    found = export.relatives()
    for export_dir in journal.export_dirs():
        try:
            export_dir.stat()  # or a missing folder would pass for an empty one
            found += Export.all_in(export_dir)
            for draft in export_dir.glob(f"{DRAFT}*"):
                _log.warning("%s is an unfinished version, and may hold the text.", draft)
        except (OSError, ConfigError):
            _log.warning(
                "%s was published to, and cannot be searched now. Its versions may hold the text, "
                "unless they were deleted.",
                export_dir,
            )
    found.sort(key=lambda each: (each.folder.parent, len(each.folder.name), each.folder.name))
    return {version.folder.resolve(): Status(*version.learnt) for version in found}
