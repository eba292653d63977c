"""Translation quality, as sacrebleu computes it."""

from collections.abc import Sequence

from sacrebleu.metrics import BLEU


def bleu(hypotheses: Sequence[str], references: Sequence[str]) -> float:
    """Cased corpus BLEU with sacrebleu's defaults."""
    # `force` only silences a warning about text that looks tokenised.
    return BLEU(force=True).corpus_score(list(hypotheses), [list(references)]).score
