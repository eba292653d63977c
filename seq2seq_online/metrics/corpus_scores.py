"""One system on one text: BLEU, chrF and TER, each set up for the target language."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from sacrebleu.metrics import CHRF, TER
from sacrebleu.metrics.base import Metric

from seq2seq_online.metrics import bleu_metric
from seq2seq_online.metrics.words import CHINESE, UNSPACED, script_of, split_words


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
