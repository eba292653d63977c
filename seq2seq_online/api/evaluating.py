"""Measures a model on pairs: BLEU, chrF, TER and perplexity."""

import math
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from seq2seq_online.api.data import Data, pairs_of, path_of
from seq2seq_online.api.loading import Trained, find, is_export, load, outside_strategy
from seq2seq_online.artifact.folder import Export
from seq2seq_online.config.settings import DEFAULT_BEAM, DecodingSettings
from seq2seq_online.corpus import Pair
from seq2seq_online.errors import ConfigError, RefusedError, TruncationWarning
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.startup import start_tensorflow

if TYPE_CHECKING:
    from seq2seq_online.keras_model import TranslationModel

_WINDOW = 512  # pairs scored at once
_LARGEST_EXPONENT = math.floor(math.log(sys.float_info.max))

Scores = list[tuple[float, int]]  # for each pair, log p(target | source) and its count of tokens


class Evaluation(TypedDict):
    bleu: float
    chrf: float
    ter: float
    perplexity: float | None  # for each token; None if every pair is too long
    pairs: int
    too_long: int  # pairs past the model's limits, which count in all but the perplexity
    tokens: int  # that the perplexity is over, end marks included
    beam_size: int
    signatures: dict[str, str]  # sacrebleu's, for bleu, chrf and ter


def evaluate(
    model: "Trained | Translator",
    pairs: Data,
    *,
    best: bool = False,
    beam_size: int = DEFAULT_BEAM,
    own_process: bool = False,
) -> Evaluation:
    """Translates and scores `pairs`, and returns the figures as a dict. It learns nothing.

    Args:
        model: A Keras model, a run folder, a `.keras` file, an export folder or a Translator.
        pairs: Any iterable of (source, target), or the path of a corpus.
        best: Takes a run's weights with the best dev BLEU, not its newest.
        beam_size: Of the search.
        own_process: If this call is what imports TensorFlow, it is made quiet, as for a verb.
    """
    found = _find(model, best, beam_size)
    if isinstance(found, Path):  # only Keras can tell a file's languages
        start_tensorflow(own_process)
        found = load(found)
    corpus = list(pairs_of(pairs, found.languages))
    if isinstance(found, Translator):  # which may be a remote model, and need no TensorFlow
        return _measure(found, corpus, beam_size)
    start_tensorflow(own_process)

    def measure() -> Evaluation:
        if not isinstance(found, Export):
            return _measure(load(found, best), corpus, beam_size)
        with Translator(found, learner=None) as translator:
            return _measure(translator, corpus, beam_size)

    return outside_strategy(measure)


def _find(model: Any, best: bool, beam_size: int) -> Any:
    if isinstance(model, str | os.PathLike) and is_export(path := path_of(model, "The model")):
        model = Export.find(path)
        model.check_beam_size(beam_size)
    if not isinstance(model, Export | Translator):
        return find(model, best)
    if best:
        raise ConfigError("Only a run folder has `best` weights. An export holds just one set.")
    return model


def _measure(
    model: "TranslationModel | Translator", pairs: Sequence[Pair], beam_size: int
) -> Evaluation:
    from seq2seq_online.metrics import corpus_scores  # sacrebleu is slow to import

    with warnings.catch_warnings(action="ignore", category=TruncationWarning):  # scored as cut
        translations = model.translate([pair.source for pair in pairs], beam_size)
    quality = corpus_scores(translations, [pair.target for pair in pairs], model.languages[1])

    scores: Scores = []
    for start in range(0, len(pairs), _WINDOW):
        window = pairs[start : start + _WINDOW]
        is_exported = isinstance(model, Translator)
        scores += _scores(model, window if is_exported else _within_limits(model, window))
    tokens = sum(count for _, count in scores)
    loss = -math.fsum(log_prob for log_prob, _ in scores) / max(tokens, 1)
    return {
        "bleu": quality["BLEU"].score,
        "chrf": quality["chrF"].score,
        "ter": quality["TER"].score,
        "perplexity": math.exp(min(loss, _LARGEST_EXPONENT)) if tokens else None,
        "pairs": len(pairs),
        "too_long": len(pairs) - len(scores),
        "tokens": tokens,
        "beam_size": int(beam_size),
        "signatures": {name.lower(): each.signature for name, each in quality.items()},
    }


def _scores(model: "TranslationModel | Translator", pairs: Sequence[Pair]) -> Scores:
    """Of the pairs that the model does not refuse as too long."""
    try:
        return list(model.score(*zip(*pairs, strict=True))) if pairs else []
    except RefusedError as error:
        if error.code != "TOO_LONG":
            raise
    half = len(pairs) // 2
    return _scores(model, pairs[:half]) + _scores(model, pairs[half:]) if half else []


def _within_limits(model: Any, pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs that an export of this Keras model would score. The model itself cuts the rest."""
    import tensorflow as tf

    from seq2seq_online.text.pairs import mask_pairs

    codec, limits = model.codec, DecodingSettings()
    short = [pair for pair in pairs if max(len(s.encode()) for s in pair) <= limits.max_bytes]
    if not short:
        return []
    masked = mask_pairs(codec.find_spans, *map(tf.constant, zip(*short, strict=True)))
    is_over = codec.source.tokenize(masked.source)[1] > limits.max_source_tokens
    is_over |= codec.target.tokenize(masked.target)[1] > limits.max_target_tokens
    over = set(masked.owners[is_over].numpy().tolist())
    return [pair for index, pair in enumerate(short) if index not in over]
