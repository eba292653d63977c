"""The analyses of the two papers: where a model does well, and what it represents."""

import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from seq2seq_online.corpus import Pair, spread
from seq2seq_online.errors import RefusedError
from seq2seq_online.metrics import bleu
from seq2seq_online.metrics.words import split_words
from seq2seq_online.runtime.results import Attention
from seq2seq_online.runtime.translator import Translator

Result = TypeVar("Result")

_MOST_GROUPS, _SMALLEST_GROUP = 8, 25
_LONGEST_N_GRAM = 4  # a group of only shorter segments has BLEU 0, however right it is
_MOST_VECTORS, _HEAT_MAPS = 500, 4
_READABLE_WORDS = 10  # heat maps are drawn for the sources nearest to this length


class Group(NamedTuple):
    """The segments whose length, or rarity, is from `low` to `high`."""

    low: float
    high: float
    segments: int
    bleu: float


class Point(NamedTuple):
    source: str
    x: float
    y: float


@dataclass(frozen=True)
class Analysis:
    bleu: float
    by_length: list[Group]
    by_rarity: list[Group]
    counted_in_training: bool
    points: list[Point]
    explained_variance: list[float]
    attention: list[Attention]
    languages: tuple[str, str] = ("", "")


def count_words(pairs: Iterable[Pair], language: str) -> Counter[str]:
    return Counter(word for pair in pairs for word in _words(pair.source, language))


def analyze(
    translator: Translator, pairs: Sequence[Pair], counts: Counter[str] | None = None
) -> Analysis:
    """`counts` are those of the training sources. Rarity is a source's mean frequency rank."""
    sources, references = map(list, zip(*pairs, strict=True))
    source_language, language = translator.languages
    length_of = {source: len(split_words(source, source_language)) for source in sources}
    hypotheses = [found[0].text for found in translator.search(sources)]
    ranked = (counts or count_words(pairs, source_language)).most_common()
    ranks = {word: rank for rank, (word, _) in enumerate(ranked, 1)}
    rarities = [
        statistics.fmean([ranks.get(word, len(ranks) + 1) for word in words] or [0])
        for words in (_words(source, source_language) for source in sources)
    ]
    shown = spread(list(dict.fromkeys(sources)), _MOST_VECTORS)
    vectors = _unless_refused(shown, lambda source: translator.encode([source])[0])
    coordinates, explained = principal_components(np.array(list(vectors.values())))

    attention = {}
    if translator.has_attention:
        outputs = dict(zip(sources, hypotheses, strict=True))
        readable = sorted(outputs, key=lambda source: abs(length_of[source] - _READABLE_WORDS))
        attention = _unless_refused(
            readable[:_HEAT_MAPS], lambda source: translator.attention(source, outputs[source])
        )
    lengths = [length_of[source] for source in sources]
    return Analysis(
        bleu(hypotheses, references, language),
        grouped_bleu(lengths, hypotheses, references, language, _LONGEST_N_GRAM),
        grouped_bleu(rarities, hypotheses, references, language),
        bool(counts),
        [Point(source, *xy) for source, xy in zip(vectors, coordinates.tolist(), strict=True)],
        explained,
        [each for each in attention.values() if each.weights],
        translator.languages,
    )


def grouped_bleu(
    keys: Sequence[float],
    hypotheses: Sequence[str],
    references: Sequence[str],
    language: str = "",
    first: float = 0,
) -> list[Group]:
    """Groups of about equal size, by rising `keys`. Equal keys share one, as all up to `first`."""
    count = min(_MOST_GROUPS, max(1, len(keys) // _SMALLEST_GROUP))
    quantiles = np.quantile(keys, np.arange(1, count + 1) / count, method="inverted_cdf")
    limits = np.unique(np.maximum(quantiles, first))
    places = np.searchsorted(limits, keys)
    groups = []
    for index in range(len(limits)):
        members = np.flatnonzero(places == index).tolist()
        held = [keys[member] for member in members]
        ours, theirs = ([texts[member] for member in members] for texts in (hypotheses, references))
        score = bleu(ours, theirs, language)
        groups.append(Group(min(held), max(held), len(members), score))
    return groups


def principal_components(vectors: np.ndarray) -> tuple[np.ndarray, list[float]]:
    """[N, D] -> [N, 2] along the two axes of most variance, and each axis's share of it."""
    if min(vectors.shape) < 2:
        return np.zeros([len(vectors), 2]), [0.0, 0.0]
    left, singular, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    variances = singular**2
    return left[:, :2] * singular[:2], (variances[:2] / (variances.sum() or 1)).tolist()


def _unless_refused(sources: Iterable[str], call: Callable[[str], Result]) -> dict[str, Result]:
    """A source that is past the model's limits is left out of the pictures."""
    results = {}
    for source in sources:
        with suppress(RefusedError):
            results[source] = call(source)
    return results


def _words(text: str, language: str) -> list[str]:
    return re.findall(r"\w+", " ".join(split_words(text.lower(), language)))
