"""A quick word aligner: Dice's coefficient, favouring the diagonal, with competitive linking.

See Melamed (2000), "Models of translational equivalence among words".
"""

import math
from collections import defaultdict
from collections.abc import Sequence

from seq2seq_online.corpus import spread
from seq2seq_online.terms.alignment import best_first

Link = tuple[int, int]  # a place in the source, and one in the target

MOST_PAIRS = 50_000  # counts from more would hardly change a link
_WEAKEST = 0.12


class Aligner:
    def __init__(self, pairs: Sequence[Sequence[Sequence[str]]]) -> None:
        """`pairs` holds the words of each source and its target."""
        # For each side and word, the pairs that it occurs in, as the bits of one number.
        self._occurs: list[dict[str, int]] = [defaultdict(int), defaultdict(int)]
        for number, pair in enumerate(spread(pairs, MOST_PAIRS)):
            for occurs, words in zip(self._occurs, pair, strict=True):
                for word in set(words):
                    occurs[word] |= 1 << number

    def links(self, source: Sequence[str], target: Sequence[str]) -> list[Link]:
        """The confident links. No word has more than one."""
        ours, theirs = (
            [(occurs[word], occurs[word].bit_count()) for word in words]
            for occurs, words in zip(self._occurs, (source, target), strict=True)
        )
        scores = {}
        for i, (here, count) in enumerate(ours):
            for j, (there, other) in enumerate(theirs):
                # One pair is this very one, which says nothing about its words.
                best = 2 * (min(count, other) - 1) / max(count + other, 1)
                if source[i] == target[j]:
                    dice = 1.0
                elif best >= _WEAKEST:
                    dice = 2 * ((here & there).bit_count() - 1) / (count + other)
                else:
                    continue
                distance = abs((i + 0.5) / len(source) - (j + 0.5) / len(target))
                scores[i, j] = dice * math.exp(-2 * distance)
        return sorted(best_first(scores, _WEAKEST))
