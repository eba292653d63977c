"""Translation quality, as sacrebleu computes it. `language` is that of the translations."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.base import Metric

from seq2seq_online.metrics.words import CHINESE, UNSPACED, script_of, split_words


def bleu_tokenizer(language: str) -> str:
    """sacrebleu's choice, but characters where it would need MeCab or has no way to find words."""
    script = script_of(language)
    if script in CHINESE:
        return "zh"
    return "char" if script in (*UNSPACED, "Kore") else BLEU.TOKENIZER_DEFAULT


def bleu_metric(language: str) -> BLEU:
    # `force` only silences a warning about text that looks tokenised.
    return BLEU(force=True, tokenize=bleu_tokenizer(language))


def bleu(hypotheses: Sequence[str], references: Sequence[str], language: str = "") -> float:
    """Cased corpus BLEU."""
    return bleu_metric(language).corpus_score(list(hypotheses), [list(references)]).score


def chrf(hypotheses: Sequence[str], references: Sequence[str]) -> float:
    return CHRF().corpus_score(list(hypotheses), [list(references)]).score


def bleu_signature(language: str) -> str:
    metric = bleu_metric(language)
    metric.corpus_score([""], [[""]])  # the signature counts the references that it has seen
    return str(metric.get_signature())


def running_bleu(
    hypotheses: Sequence[str], references: Sequence[str], language: str
) -> list[float]:
    """`bleu` of the first segment, of the first two, and so on."""
    metric = bleu_metric(language)
    scores = [metric.corpus_score([h], [[r]]) for h, r in zip(hypotheses, references, strict=True)]
    totals = np.cumsum([[*s.counts, *s.totals, s.sys_len, s.ref_len] for s in scores], axis=0)
    return [
        BLEU.compute_bleu(row[:4], row[4:8], row[8], row[9], metric.smooth_method).score
        for row in totals.tolist()
    ]


class CorpusScore(NamedTuple):
    score: float
    signature: str  # sacrebleu's record of how it was computed


def corpus_scores(
    hypotheses: Sequence[str], references: Sequence[str], language: str
) -> dict[str, CorpusScore]:
    scores = {}
    for name, metric in metrics_for(language).items():
        score = metric.corpus_score(list(hypotheses), [list(references)]).score
        scores[name] = CorpusScore(score, str(metric.get_signature()))
    return scores


class _CharacterTER(TER):
    """For Thai and the like, whose words sacrebleu has no way to find."""

    def __init__(self, language: str) -> None:
        super().__init__()
        self._language = language
        self.tokenizer_signature = "char"

    def _preprocess_segment(self, sent: str) -> str:
        return " ".join(split_words(sent.lower(), self._language))


@cache
def metrics_for(language: str) -> dict[str, Metric]:
    script, ter = script_of(language), TER()
    if script in (*CHINESE, "Jpan"):
        ter = TER(normalized=True, asian_support=True)  # the second does nothing without the first
    elif script in UNSPACED:
        ter = _CharacterTER(language)
    return {"BLEU": bleu_metric(language), "chrF": CHRF(), "TER": ter}
