"""Which block of a translation belongs to which of its source, where neither has keys.

Blocks of one kind are paired so that they share the most clues (numbers, code, addresses, the
starts of words) and differ least in length, as in the sentence aligners of Gale and Church (1993)
and of Simard, Foster and Isabelle (1992). Only a band of the table is filled, so time is linear.
"""

import math
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from seq2seq_online.formats.units import TAG
from seq2seq_online.monolingual.outline import Node

_BAND = 20  # blocks on either side of the expected place
_MOST_CELLS = 200  # for each block, where the whole table between two landmarks is filled
_PAIR, _CLUES, _LENGTH = 3.0, 6.0, 1.0  # what each is worth
_CLUE = re.compile(r"\d+|[^\W\d_]{3,}|[?!:(%]")
_ACCENT = re.compile("[\u0300-\u036f]")

Cell = tuple[int, int]


class _Block(NamedTuple):
    kind: str
    length: int
    clues: frozenset[str]


class _Chain(NamedTuple):
    """Pairs of blocks, linked from the last to the first."""

    worth: float
    last: Cell
    rest: "_Chain | None"


def aligned(ours: list[Node], theirs: list[Node]) -> dict[Node, Node]:
    """Their counterpart for each of ours that has one. Both keep their order."""
    if [node.key for node in ours] == [node.key for node in theirs]:
        return dict(zip(ours, theirs, strict=True))
    if not (ours and theirs):
        return {}
    table = _Table([_block(node) for node in ours], [_block(node) for node in theirs])
    return {ours[row]: theirs[column] for row, column in table.best_pairs()}


def _block(node: Node) -> _Block:
    parts = list(node.walk())
    texts = [text for part in parts for text in part.texts]
    words = TAG.sub("", " ".join([*(t.value for t in texts), *(part.note for part in parts)]))
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", words.casefold()))
    clues = {clue if clue.isdigit() else clue[:4] for clue in _CLUE.findall(plain)}
    clues |= {code for text in texts for code in text.codes.values()}
    clues |= {part.key for part in parts[1:]}
    return _Block(node.key, len(words.strip()) or node.end - node.start, frozenset(clues))


class _Table:
    """A row for each of our blocks, and a column for each of theirs."""

    def __init__(self, ours: list[_Block], theirs: list[_Block]) -> None:
        self._ours, self._theirs = ours, theirs
        here, there = (Counter(c for b in side for c in b.clues) for side in (ours, theirs))
        size = max(len(ours), len(theirs))
        # A clue counts for more if it is rare, and as common on one side as on the other.
        self._weights = {
            clue: math.log(1 + size / max(counts)) * min(counts) / max(counts)
            for clue in here.keys() & there.keys()
            for counts in [(here[clue], there[clue])]
        }
        self._unique = {clue for clue in self._weights if here[clue] == there[clue] == 1}
        self._our_totals, self._their_totals = (
            [self._weight(block.clues & self._weights.keys()) for block in side]
            for side in (ours, theirs)
        )
        self._landmarks = self._find_landmarks()
        pairs = [(ours[row], theirs[column]) for row, column in self._landmarks]
        sides = zip(*pairs, strict=True) if len(pairs) > 2 else (ours, theirs)
        our_mean, their_mean = (sum(b.length + 1 for b in side) / len(side) for side in sides)
        self._scale = math.sqrt(their_mean / our_mean)

    def best_pairs(self) -> list[Cell]:
        """Those of the chain that is worth most."""
        best = [_Chain(0.0, (-1, -1), None)]  # for each column so far, of those that end before it
        for row, columns in enumerate(self._bands()):
            best += [best[-1]] * (columns.stop + 1 - len(best))
            diagonal = best[columns.start]
            for column in columns:
                above, left = best[column + 1], best[column]
                chain = above if above.worth >= left.worth else left
                if (total := diagonal.worth + self._worth(row, column)) > chain.worth:
                    chain = _Chain(total, (row, column), diagonal)
                diagonal, best[column + 1] = above, chain
        cells, chain = [], best[-1]
        while chain.rest:
            cells.append(chain.last)
            chain = chain.rest
        return cells[::-1]

    def _worth(self, row: int, column: int) -> float:
        ours, theirs = self._ours[row], self._theirs[column]
        if ours.kind != theirs.kind:
            return -math.inf
        totals = self._our_totals[row] + self._their_totals[column]
        shared = 2 * self._weight(ours.clues & theirs.clues) / (totals + 2)
        expected, found = ours.length * self._scale, theirs.length / self._scale
        deviation = abs(expected - found) / math.sqrt(3.4 * (expected + found) + 20)
        return _PAIR + _CLUES * shared - _LENGTH * deviation

    def _weight(self, clues: frozenset[str] | set[str]) -> float:
        return math.fsum(map(self._weights.__getitem__, clues))

    def _find_landmarks(self) -> list[Cell]:
        """The longest rising chain of the pairs that share a clue which no other block has."""
        columns = {c: n for n, block in enumerate(self._theirs) for c in block.clues & self._unique}
        cells = {(n, columns[c]) for n, b in enumerate(self._ours) for c in b.clues & self._unique}
        ends, before = list[Cell](), dict[Cell, Cell | None]()
        for cell in sorted(cells, key=lambda cell: (cell[0], -cell[1])):
            at = bisect_left(ends, cell[1], key=lambda end: end[1])
            before[cell] = ends[at - 1] if at else None
            ends[at : at + 1] = [cell]
        chain = ends[-1:]
        while chain and (previous := before[chain[-1]]):
            chain.append(previous)
        return chain[::-1]

    def _bands(self) -> Iterator[range]:
        """The columns to try in each row. Neither end of the range ever moves back."""
        width = len(self._theirs)
        corners = [(0, 0), *self._landmarks, (len(self._ours), width)]
        for (top, left), (bottom, right) in pairwise(corners):
            rows, columns = bottom - top, right - left
            for row in range(rows):
                low, high = left, right
                if rows * columns > _MOST_CELLS * (rows + columns):
                    low, high = left + columns * row // rows, left + columns * (row + 1) // rows
                yield range(max(0, low - _BAND), min(width, high + _BAND))
