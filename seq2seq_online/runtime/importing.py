"""Learns many pairs: picks the new ones, checks them, and lets calls pass between batches."""

import hashlib
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from seq2seq_online.batching import batches_in_order
from seq2seq_online.errors import RefusedError
from seq2seq_online.runtime.hosts.stopping import check_stopped
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.replicas.replica import Replica, halving, prepare_update
from seq2seq_online.runtime.results import Skipped
from seq2seq_online.runtime.state.journal import PAIRS, Entry, Journal, Texts, now

_BATCH = 64
_SAFE_SHARE = 0.9  # leaves room for a model's own tokens, such as a task's prefix
_SURROGATE = re.compile("[\ud800-\udfff]")


class PendingPair(NamedTuple):
    number: int  # among the caller's pairs, from 1
    id: str
    source: str
    target: str
    context: str

    @property
    def texts(self) -> Texts:
        return self.source, self.target, self.context

    def refused(self, error: RefusedError) -> Skipped:
        place = f"pair {self.number} ({self.source[:40]!r})"
        named = RefusedError(error.code, f"{place}: {error.reason}")
        return Skipped(self.number, self.source, "refused", named)


class Import:
    """One call of `Translator.learn_all`, whose arguments these are."""

    def __init__(
        self,
        replica: Replica,
        learner: LearnerChoice,
        skipped: Callable[[Skipped], object],
        skip_refused: bool,
    ) -> None:
        self._replica, self._journal, self._learner = replica, replica.journal, learner
        self._skipped, self._skip_refused = skipped, skip_refused
        self._stores_pairs = learner.stores_pairs(replica.export)
        self._undone_before = self._journal.unwanted()
        self._corrections = _Corrections(self._journal)

    def run(
        self,
        pairs: list[Texts],
        score: Callable[[list[str], list[str]], object],
        progress: Callable[[int, int], object],
        relearn_withdrawn: bool,
    ) -> list[Entry]:
        export = self._replica.export
        unwanted = set() if relearn_withdrawn else self._undone_before
        pending, passed = plan(pairs, self._journal.entries(), unwanted)
        for refusal in refusals(pending, export.metadata["limits"], score):
            if refusal.error and not self._skip_refused:
                raise refusal.error
            passed.append(refusal)
        for each in sorted(passed):
            self._skipped(each)
        left_out = {each.number for each in passed}
        if not (pending := [pair for pair in pending if pair.number not in left_out]):
            return []
        self._corrections.begin(pairs)

        most_rows = export.metadata[PAIRS] if self._stores_pairs else 1
        batches, learnt, done = list(batches_in_order(pending, most_rows)), [], 0
        if len(batches) > 1:  # or edits would wait while the first call prepares the graph
            with self._replica.reading() as model:
                prepare_update(model, self._entry(None, ("", "", "")))
        for batch in batches:
            check_stopped()
            self._replica.catch_up()
            for outcome in halving(batch, self._learn, PendingPair.refused):
                if isinstance(outcome, Entry):
                    learnt.append(outcome)
                elif outcome.error and not self._skip_refused:  # which the check did not foresee
                    self._take_back(learnt)
                    raise outcome.error
                else:
                    self._skipped(outcome)
            progress(done := done + len(batch), len(pending))
        return learnt

    def _learn(self, batch: list[PendingPair]) -> list[Entry | Skipped]:
        passed: list[Skipped] = []

        def choose() -> list[Entry]:
            self._corrections.look()
            chosen = []
            for pair in batch:
                entry = self._entry(pair.id, pair.texts)
                if self._was_undone_meanwhile(pair):
                    passed.append(Skipped(pair.number, pair.source, "withdrawn"))
                elif self._corrections.outrank(pair) or self._replica.repeats(entry):
                    passed.append(Skipped(pair.number, pair.source, "known"))
                else:
                    chosen.append(entry)
            return chosen

        return [*self._replica.update(choose), *passed]

    def _was_undone_meanwhile(self, pair: PendingPair) -> bool:
        """What was undone without a context is unwanted in any."""
        forms = {pair.texts, (pair.source, pair.target, "")} - self._undone_before
        return any(map(self._journal.is_unwanted, forms))

    def _entry(self, id: str | None, texts: Texts) -> Entry:
        entry = self._learner.entry(self._replica.export, id, texts, now())
        return entry.as_pair if self._stores_pairs else entry

    def _take_back(self, entries: Sequence[Entry]) -> None:
        """Unlike `undo`, this leaves the pairs free to be imported again."""
        if entries:
            self._replica.withdraw([str(entry.id) for entry in entries])
            self._journal.allow(entry.texts for entry in entries)


class _Corrections:
    """What translators have sent since an import began, which none of its pairs may replace.

    If the same pairs were imported before, wholly or in part, it began then.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal, self._began, self._seen = journal, now(), journal.head
        self._keys: set[tuple[str, str]] = set()

    def begin(self, pairs: list[Texts]) -> None:
        digest = hashlib.sha256(json.dumps(pairs).encode()).hexdigest()
        self._began = self._journal.begin_import(digest, self._began)
        self._add(self._journal.since(self._began))

    def look(self) -> None:
        seen, self._seen = self._seen, self._journal.head
        if seen.state and self._journal.holds(seen):
            self._add(self._journal.after(seen.step))
        else:  # an undo has moved the steps
            self._add(self._journal.since(self._began))

    def outrank(self, pair: PendingPair) -> bool:
        """A correction without a context stands for all."""
        return (pair.source, pair.context) in self._keys or (pair.source, "") in self._keys

    def _add(self, entries: list[Entry]) -> None:
        corrections = (entry for entry in entries if not (entry.kind or is_imported(entry)))
        self._keys |= {(entry.source, entry.context) for entry in corrections}


def plan(
    pairs: Iterable[Texts], journal: Sequence[Entry], unwanted: Collection[Texts] = ()
) -> tuple[list[PendingPair], list[Skipped]]:
    """The pairs to learn, each with an id that comes from its texts, and those to pass over."""
    learnt: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in journal:
        learnt[entry.source].append(entry)
    held = {(entry.source, entry.context): entry.target for entry in journal}
    given = [PendingPair(number, "", *texts) for number, texts in enumerate(pairs, 1)]

    withdrawn = set()
    wordings: defaultdict[tuple[str, str], list[PendingPair]] = defaultdict(list)
    for pair in given:
        key = pair.source, pair.context
        # What was undone without a context is unwanted in any.
        is_unwanted = pair.texts in unwanted or (pair.source, pair.target, "") in unwanted
        if is_unwanted and held.get(key) != pair.target:
            withdrawn.add(pair.number)
        elif not wordings[key] or wordings[key][-1].target != pair.target:
            wordings[key].append(pair)
    new = {
        pair.number
        for (source, _), pending in wordings.items()
        for pair in _unlearnt(pending, learnt[source])
    }

    taken = {entry.id for entry in journal}
    chosen, skipped = [], []
    for pair in given:
        if pair.number in new:
            taken.add(id := _free_id(pair.texts, taken))
            chosen.append(pair._replace(id=id))
        elif pair.number in withdrawn:
            skipped.append(Skipped(pair.number, pair.source, "withdrawn"))
        else:
            skipped.append(Skipped(pair.number, pair.source, "known"))
    return chosen, skipped


def is_imported(entry: Entry) -> bool:
    """As opposed to a correction that somebody sent by itself."""
    return str(entry.id).startswith(_digest(entry.texts))


def refusals(
    pending: Sequence[PendingPair],
    limits: Mapping[str, int],
    score: Callable[[list[str], list[str]], object],
) -> Iterator[Skipped]:
    """The pairs that an update would refuse, within an export's `limits`.

    `score` reads text as an update does, but costs as much as storing it. So it is asked only about
    a text that is long enough to be refused: a token has a byte at least, with few exceptions.
    """
    safe = [
        min(limits["max_bytes"], int(limits[f"max_{side}_tokens"] * _SAFE_SHARE))
        for side in ("source", "target")
    ]

    def is_safe(text: str, most_bytes: int) -> bool:
        return not _SURROGATE.search(text) and len(text.encode()) <= most_bytes

    def check(batch: list[PendingPair]) -> list[Skipped]:
        score([pair.source for pair in batch], [pair.target for pair in batch])
        return []

    doubted = []
    for pair in pending:
        if not (pair.source.strip() and pair.target.strip()):
            yield pair.refused(RefusedError("EMPTY", "the source and the target must hold text."))
        elif not all(map(is_safe, pair.texts, safe)):
            doubted.append(pair)
    for start in range(0, len(doubted), _BATCH):
        yield from halving(doubted[start : start + _BATCH], check, PendingPair.refused)


def _unlearnt(wordings: list[PendingPair], learnt: Sequence[Entry]) -> list[PendingPair]:
    """Which of a file's `wordings` of one source, in one context, are still to be learnt.

    `learnt` is what the journal has for that source. With A and B from files, and T from a
    translator:

        journal   file   to learn
        A         A B    B          an interrupted import goes on
        A B       A B    nothing    a repeated one is known
        A B       A      A          the latest file has the last word,
        A T       A      nothing    but old text never replaces a correction
    """
    last = wordings[-1]
    relevant = [entry for entry in learnt if entry.context in ("", last.context)]
    if any(entry.target == last.target for entry in relevant) and not is_imported(relevant[-1]):
        return []
    targets = [entry.target for entry in relevant if entry.context == last.context]
    remaining = iter(targets)  # each `in` goes on from where the last one stopped
    rest = list(itertools.dropwhile(lambda pair: pair.target in remaining, wordings))
    return rest or ([] if targets[-1] == last.target else [last])


def _digest(texts: Texts) -> str:
    named = texts if texts[2] else texts[:2]
    return hashlib.sha256(json.dumps(named).encode()).hexdigest()[:16]


def _free_id(texts: Texts, taken: set[str | None]) -> str:
    digest = _digest(texts)
    ids = itertools.chain([digest], (f"{digest}-{n}" for n in itertools.count(2)))
    return next(id for id in ids if id not in taken)
