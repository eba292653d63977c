"""Learns many pairs, a batch at a time, and lets other calls pass between the batches."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence

from seq2seq_online.batching import batches_in_order
from seq2seq_online.errors import RefusedError
from seq2seq_online.runtime.hosts.replica import Replica, prepare_update
from seq2seq_online.runtime.hosts.stopping import check_stopped
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.pair_selection import PendingPair, is_imported, plan, refusals
from seq2seq_online.runtime.results import Skipped
from seq2seq_online.runtime.state.journal import PAIRS, Entry, Journal, Texts, now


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

    def run(
        self,
        pairs: list[Texts],
        score: Callable[[list[str], list[str]], object],
        progress: Callable[[int, int], object],
        relearn_withdrawn: bool,
    ) -> list[Entry]:
        export, corrections = self._replica.export, _Corrections(self._journal)
        unwanted = set() if relearn_withdrawn else self._undone_before
        units, passed = plan(pairs, self._journal.entries(), unwanted)
        for refusal in refusals(units, export.metadata["limits"], score):
            if refusal.error and not self._skip_refused:
                raise refusal.error
            passed.append(refusal)
        for each in sorted(passed):
            self._skipped(each)
        left_out = {each.number for each in passed}
        if not (units := [unit for unit in units if unit.number not in left_out]):
            return []
        corrections.begin(pairs)

        most_rows = export.metadata[PAIRS] if self._stores_pairs else 1
        batches, learnt, done = list(batches_in_order(units, most_rows)), [], 0
        if len(batches) > 1:  # or edits would wait while the first call prepares the graph
            with self._replica.reading() as model:
                prepare_update(model, self._entry(None, ("", "", "")))
        for batch in batches:
            check_stopped()
            self._replica.catch_up()
            for outcome in self._learn(batch, corrections):
                if isinstance(outcome, Entry):
                    learnt.append(outcome)
                elif outcome.error and not self._skip_refused:  # which the check did not foresee
                    self._take_back(learnt)
                    raise outcome.error
                else:
                    self._skipped(outcome)
            progress(done := done + len(batch), len(units))
        return learnt

    def _learn(
        self, batch: list[PendingPair], corrections: "_Corrections"
    ) -> Iterator[Entry | Skipped]:
        """A refusal names no row, so a refused batch is halved until one is left."""
        passed: list[Skipped] = []

        def choose() -> list[Entry]:
            corrections.look()
            chosen = []
            for unit in batch:
                entry = self._entry(unit.id, unit.texts)
                if self._was_undone_meanwhile(unit):
                    passed.append(Skipped(unit.number, unit.source, "withdrawn"))
                elif corrections.outrank(unit) or self._replica.repeats(entry):
                    passed.append(Skipped(unit.number, unit.source, "known"))
                else:
                    chosen.append(entry)
            return chosen

        try:
            learnt = self._replica.update(choose)
        except RefusedError as error:
            if half := len(batch) // 2:
                yield from self._learn(batch[:half], corrections)
                yield from self._learn(batch[half:], corrections)
            else:
                yield batch[0].refused(error)
        else:
            yield from learnt
            yield from passed

    def _was_undone_meanwhile(self, unit: PendingPair) -> bool:
        """What was undone without a context is unwanted in any."""
        forms = {unit.texts, (unit.source, unit.target, "")} - self._undone_before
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

    def outrank(self, unit: PendingPair) -> bool:
        """A correction without a context stands for all."""
        return (unit.source, unit.context) in self._keys or (unit.source, "") in self._keys

    def _add(self, entries: list[Entry]) -> None:
        corrections = (entry for entry in entries if not (entry.kind or is_imported(entry)))
        self._keys |= {(entry.source, entry.context) for entry in corrections}
