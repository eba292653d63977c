"""What comes before learning many pairs: choosing the new ones, naming them, checking them."""

import hashlib
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from seq2seq_online.errors import RefusedError
from seq2seq_online.runtime.results import Skipped
from seq2seq_online.runtime.state.journal import Entry, Texts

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
    for unit in given:
        key = unit.source, unit.context
        # What was undone without a context is unwanted in any.
        is_unwanted = unit.texts in unwanted or (unit.source, unit.target, "") in unwanted
        if is_unwanted and held.get(key) != unit.target:
            withdrawn.add(unit.number)
        elif not wordings[key] or wordings[key][-1].target != unit.target:
            wordings[key].append(unit)
    new = {
        unit.number
        for (source, _), units in wordings.items()
        for unit in _unlearnt(units, learnt[source])
    }

    taken = {entry.id for entry in journal}
    chosen, skipped = [], []
    for unit in given:
        if unit.number in new:
            taken.add(id := _free_id(unit.texts, taken))
            chosen.append(unit._replace(id=id))
        elif unit.number in withdrawn:
            skipped.append(Skipped(unit.number, unit.source, "withdrawn"))
        else:
            skipped.append(Skipped(unit.number, unit.source, "known"))
    return chosen, skipped


def is_imported(entry: Entry) -> bool:
    """As opposed to a correction that somebody sent by itself."""
    return str(entry.id).startswith(_digest(entry.texts))


def refusals(
    units: Sequence[PendingPair],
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

    def check(batch: Sequence[PendingPair]) -> Iterator[Skipped]:
        try:
            score([unit.source for unit in batch], [unit.target for unit in batch])
        except RefusedError as error:
            if half := len(batch) // 2:
                yield from check(batch[:half])
                yield from check(batch[half:])
            else:
                yield batch[0].refused(error)

    doubted = []
    for unit in units:
        if not (unit.source.strip() and unit.target.strip()):
            yield unit.refused(RefusedError("EMPTY", "the source and the target must hold text."))
        elif not all(map(is_safe, unit.texts, safe)):
            doubted.append(unit)
    for start in range(0, len(doubted), _BATCH):
        yield from check(doubted[start : start + _BATCH])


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
    rest = list(itertools.dropwhile(lambda unit: unit.target in remaining, wordings))
    return rest or ([] if targets[-1] == last.target else [last])


def _digest(texts: Texts) -> str:
    named = texts if texts[2] else texts[:2]
    return hashlib.sha256(json.dumps(named).encode()).hexdigest()[:16]


def _free_id(texts: Texts, taken: set[str | None]) -> str:
    digest = _digest(texts)
    ids = itertools.chain([digest], (f"{digest}-{n}" for n in itertools.count(2)))
    return next(id for id in ids if id not in taken)
