"""A loaded model, kept in step with a journal.

A model's `state` is a fingerprint chained through its updates, and the journal records it after
each edit. So the state alone tells how many of the edits a model, a snapshot or a version holds.
"""

import itertools
import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

from tqdm import tqdm

from seq2seq_online.artifact.folder import IN_CONTEXT, Export
from seq2seq_online.batching import MOST_CHARACTERS, batches_in_order
from seq2seq_online.errors import ModelError, RefusedError, StateError
from seq2seq_online.grammar.terms import MOST_TERMS
from seq2seq_online.runtime.results import Erased, Status
from seq2seq_online.runtime.state.folder import StateFolder
from seq2seq_online.runtime.state.journal import PAIRS, TERMS, Entry

T = TypeVar("T")
U = TypeVar("U")
ANY_STATE = Status(0, "")  # for an update that expects none in particular
_QUIET_SECONDS = 3  # a replay that takes longer shows its progress
# Gives the entries of one update. It is called when no other change can come in between.
Choose = Callable[[], list[Entry]]


class Model(Protocol):
    def call(self, signature: str, **inputs: list[Any]) -> dict[str, Any]: ...


class ReplayError(StateError):
    """The model refuses an edit that it once learnt."""


class ReadWriteLock:
    """Serves in order of arrival, so that neither side starves. It is not re-entrant."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: dict[object, bool] = {}  # holders, then waiters: whether each one writes

    def reading(self) -> AbstractContextManager[None]:
        return self._turn(writes=False)

    def writing(self) -> AbstractContextManager[None]:
        return self._turn(writes=True)

    @contextmanager
    def _turn(self, writes: bool) -> Iterator[None]:
        ticket = object()
        try:
            with self._changed:
                in_the_way = [other for other, busy in self._queue.items() if busy or writes]
                self._queue[ticket] = writes
                self._changed.wait_for(lambda: self._queue.keys().isdisjoint(in_the_way))
            yield
        finally:
            with self._changed:
                self._queue.pop(ticket, None)
                self._changed.notify_all()


class Replica(ABC):
    """Threads may call any method. Updates take turns, in order of arrival.

    A Translator writes and reads through one:

        replica.learn(entry)  # the model and the journal both have it on return
        with replica.reading(["Click OK."]) as model:
            model.call("serving_default", source=["Click OK."])
    """

    most_characters = MOST_CHARACTERS  # in one part of a long read

    def __init__(self, export: Export, folder: StateFolder) -> None:
        self.export, self.folder, self.journal = export, folder, folder.journal
        self._lock = ReadWriteLock()
        self._closed = False

    @abstractmethod
    def reading(self, sources: Sequence[str] = ()) -> AbstractContextManager[Model]:
        """A model with the journal's edits, for calls about `sources` that change nothing.

        Without `sources`, it has every term.
        """

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def update(self, choose: Choose) -> list[Entry]:
        """Learns the entries in one call and one transaction, and returns them as journalled."""

    @abstractmethod
    def withdraw(self, ids: Sequence[str] | None, wait: bool = True) -> list[Entry]:
        """Unlearns every edit and term of these ids, or of all, and returns them."""

    @abstractmethod
    def erase(self, ids: Sequence[str] | None) -> Erased:
        """As `withdraw`, and leaves their texts nowhere in the state folder."""

    @abstractmethod
    def catch_up(self) -> None:
        """Returns when no replay is left to do."""

    @abstractmethod
    def publish(self, export_dir: Path, read_only: bool) -> Path: ...

    def learn(self, entry: Entry) -> Entry:
        """The entry as journalled, now or earlier: a repeat of its id's text is not learnt."""
        earlier: list[Entry] = []

        def unless_repeated() -> list[Entry]:
            earlier.extend(self.repeats(entry))
            return [] if earlier else [entry]

        return (self.update(unless_repeated) or earlier)[0]

    def repeats(self, entry: Entry) -> list[Entry]:
        """The last entry of this id, if it has these texts and this context."""
        found = [] if entry.id is None else self.journal.entries(entry.id, last=1)
        return [last for last in found if last.texts == entry.texts]

    def close(self) -> None:
        """Waits for the changes under way, and refuses later calls."""
        with self._lock.writing():
            self._closed = True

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

    def _check_can_replay(self, count: int) -> None:
        if count and not self.export.metadata["learners"]:
            raise ModelError(
                f"{self.export.folder} is read-only, and lacks {count} of the journal's edits. "
                "Use a version that can learn."
            )

    def _replay(self, model: Model, held: Status) -> Iterator[Status]:
        """Takes `model` from `held` to the journal's present end, and yields each call's state.

        Each edit is learnt with the settings that it was first learnt with. Ends early if a
        withdrawal takes the journal another way, and `model` is then of no more use.
        """
        end = self.journal.head.step
        if not (count := max(end - held.step, 0)):
            return
        self._check_can_replay(count)
        is_unwatched = threading.current_thread() is not threading.main_thread()  # as in a server
        shown = tqdm(
            None,
            "replaying",
            count,
            unit="edit",
            delay=_QUIET_SECONDS,
            mininterval=1,
            disable=is_unwatched,
        )
        with shown:
            while following := self._following(held.step, end):
                entries = next(in_calls(following, self.export))
                try:
                    replayed = apply(model, entries, held)
                except RefusedError as error:
                    if error.code == "STATE_MISMATCH":
                        raise
                    raise ReplayError(
                        f"The edit {entries[0].id!r} cannot be learnt again ({error}) Undo it too, "
                        "or move the others to a new state folder with `carry`."
                    ) from error
                if not self.journal.record(held, entries, replayed):
                    return
                shown.update(len(entries))
                yield (held := replayed[-1].status)

    def _following(self, step: int, end: int) -> list[Entry]:
        """As many changes after `step` as one update could take."""
        terms = min(self.journal.terms_in_a_row(step), MOST_TERMS)
        most = terms if terms > 0 else self.export.metadata.get(PAIRS, 1)
        return self.journal.after(step, min(most, end - step))


def status_of(model: Model) -> Status:
    reply = model.call("status", ping=[0])
    return Status(reply["step"][0], reply["state"][0].decode())


def in_calls(entries: Iterable[Entry], export: Export) -> Iterator[list[Entry]]:
    """Groups entries, in order, into those that one update learns."""
    for signature, run in itertools.groupby(entries, lambda entry: entry.signature):
        if signature == TERMS:
            while terms := list(itertools.islice(run, MOST_TERMS)):
                yield terms
        else:
            most = export.metadata.get(PAIRS, 1) if signature == PAIRS else 1
            yield from batches_in_order(run, most)


def apply(model: Model, entries: Sequence[Entry], expected: Status) -> list[Entry]:
    """Sends the entries as one update, and returns them with the model's answer filled in."""
    signature, inputs = entries[0].signature, json.loads(entries[0].inputs)
    sources, targets, contexts = map(list, zip(*(entry.texts for entry in entries), strict=True))
    if signature == PAIRS or signature.endswith(IN_CONTEXT):
        inputs["context"] = contexts
    if signature == TERMS:
        inputs["kind"] = [entry.kind for entry in entries]
    reply = model.call(
        signature, source=sources, target=targets, expected_state=[expected.state], **inputs
    )
    if signature == TERMS:
        numbered = enumerate(zip(entries, reply["states"], strict=True), 1 - len(entries))
        return [
            entry._replace(step=reply["step"][0] + offset, state=state.decode())
            for offset, (entry, state) in numbered
        ]
    doubts = reply.get("doubtful", [False])  # earlier releases' exports do not say
    answers = zip(entries, reply["loss"], reply["step"], reply["state"], doubts, strict=True)
    return [
        entry._replace(loss=loss, step=step, state=state.decode(), doubtful=doubtful)
        for entry, loss, step, state, doubtful in answers
    ]


def prepare_update(model: Model, blank: Entry) -> None:
    """Pays for the first call of a signature. An entry without text is refused only after that."""
    with suppress(RefusedError):
        apply(model, [blank], ANY_STATE)


def ending_in(entries: Sequence[Entry], last: Status) -> list[Entry]:
    """Numbers the entries of an update, of whose states only the `last` is known."""
    steps = enumerate(entries, last.step - len(entries) + 1)
    return [
        entry._replace(step=step, state=last.state if step == last.step else "")
        for step, entry in steps
    ]


def halving(
    batch: list[T], attempt: Callable[[list[T]], list[U]], refused: Callable[[T, RefusedError], U]
) -> Iterator[U]:
    """Yields what `attempt` gives for the batch, and what `refused` gives for each row that fails.

    A refusal names no row, so a refused batch is halved until one is left.
    """
    try:
        outcomes = attempt(batch)
    except RefusedError as error:
        if half := len(batch) // 2:
            yield from halving(batch[:half], attempt, refused)
            yield from halving(batch[half:], attempt, refused)
        else:
            yield refused(batch[0], error)
    else:
        yield from outcomes
