"""Two systems on one text: BLEU, chrF and TER, each with a paired bootstrap (Koehn, 2004)."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics.base import Metric

from seq2seq_online.metrics import metrics_for

RESAMPLES, SEED = 1000, 12345  # sacrebleu's, so that `sacrebleu --paired-bs` gives the same p


class Difference(NamedTuple):
    static: float
    adapted: float
    interval: tuple[float, float]  # of the change: the middle 95% of the resamples
    p: float
    signature: str

    @property
    def change(self) -> float:
        return self.adapted - self.static


class Comparison(NamedTuple):
    metrics: dict[str, Difference]
    edits_saved: list[int]  # by the adapted system in each segment, as TER counts them


def compare(
    static: Sequence[str], adapted: Sequence[str], references: Sequence[str], language: str = ""
) -> Comparison:
    metrics = metrics_for(language)
    systems = [list(zip(each, references, strict=True)) for each in (static, adapted)]
    counts = {  # [system, segment, statistic]
        name: np.array([[_counts(metric, *segment) for segment in each] for each in systems], float)
        for name, metric in metrics.items()
    }
    static_edits, adapted_edits = counts["TER"][:, :, 0]
    return Comparison(
        {name: _bootstrap(metric, counts[name]) for name, metric in metrics.items()},
        (static_edits - adapted_edits).astype(int).tolist(),
    )


@lru_cache(2**16)  # TER is slow, and a sweep compares every learner with one static system
def _counts(metric: Metric, hypothesis: str, reference: str) -> list[float]:
    return metric._extract_corpus_statistics([hypothesis], [[reference]])[0]


def _bootstrap(metric: Metric, counts: np.ndarray) -> Difference:
    """sacrebleu's own test gives no interval for the change, and p = 0.001 for equal systems."""
    segments, random = counts.shape[1], np.random.default_rng(SEED)

    def scores(chosen: np.ndarray) -> list[float]:
        totals = counts[:, chosen].sum(axis=1).tolist()
        return [metric._compute_score_from_stats(total).score for total in totals]

    static, adapted = scores(np.arange(segments))
    resampled = [scores(chosen) for chosen in random.integers(segments, size=(RESAMPLES, segments))]
    changes = np.diff(resampled)[:, 0]
    by_chance = np.abs(changes) - np.abs(changes).mean()
    p = (int(np.sum(by_chance > abs(adapted - static))) + 1) / (RESAMPLES + 1)
    if adapted == static or segments == 1:  # resampling one segment shows nothing
        p = 1.0
    low, high = np.percentile(changes, [2.5, 97.5]).tolist()
    return Difference(static, adapted, (low, high), p, str(metric.get_signature()))
