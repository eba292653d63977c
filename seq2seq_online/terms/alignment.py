"""Which words of a translation stand for which words of its source, learnt from the pairs alone.

Words are linked one to one, the likeliest first. That works from two pairs on, where a model such
as IBM's cannot yet tell a word that is in every pair from no word at all.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

Sentence = Sequence[str]
Links = set[tuple[int, int]]  # places in the source and in the target

_TENSION = 0.5  # how fast a link's merit falls as its words stand at different places
_ALIKE_LETTERS, _ALIKE_WEIGHT = 4, 1.5
_LEAST_MERIT = 0.1


def align(pairs: Sequence[tuple[Sentence, Sentence]]) -> Iterator[Links]:
    """Two words are likely if they occur in the same pairs, at like places, and look alike."""
    ours, theirs, both = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
    for source, target in pairs:
        ours.update(set(source))
        theirs.update(set(target))
        both.update(product(set(source), set(target)))
    for source, target in pairs:
        merits = {}
        for (i, word), (j, other) in product(enumerate(source), enumerate(target)):
            dice = 2 * both[word, other] / (ours[word] + theirs[other])
            distance = abs((i + 0.5) / len(source) - (j + 0.5) / len(target))
            is_alike = word[:_ALIKE_LETTERS] == other[:_ALIKE_LETTERS]
            merits[i, j] = dice * math.exp(-_TENSION * distance) * _ALIKE_WEIGHT**is_alike
        yield best_first(merits, _LEAST_MERIT)


def best_first(merits: dict[tuple[int, int], float], least: float) -> Links:
    """Links with at least the merit `least`, of which no word has more than one."""
    partners: dict[int, int] = {}
    for i, j in sorted(merits, key=merits.__getitem__, reverse=True):
        if merits[i, j] >= least and i not in partners and j not in partners.values():
            partners[i] = j
    return set(partners.items())
