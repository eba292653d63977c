"""The made-up models whose log-probabilities transformers and Marian gave, and the pairs they read.

`python -m benchmarks.parity record` writes recorded/ again.
"""

from functools import partial
from pathlib import Path

import tensorflow as tf

from seq2seq_online.text.tokenizer import with_end
from tests import toy
from tests.pretrained import made_up

RECORDED = Path(__file__).parent / "recorded"
SCORES = RECORDED / "log_probs.json"
TRAINED = RECORDED / "trained-en-es.zip"  # by Marian, on toy.TRAIN

# The last is longer than the reach of the made-up T5's relative positions.
PAIRS = [
    *map(tuple, toy.HELD_OUT[:3]),
    ("Open", "Abra"),
    tuple(", ".join(side) for side in zip(*toy.HELD_OUT[3:6], strict=True)),
]


def recorded_cutter(side):
    """These are kept, since another version of SentencePiece may learn other pieces."""
    return (RECORDED / f"{side}.spm").read_bytes()


_t5, _marian, _opus_zip = (
    partial(write, cutter=recorded_cutter) for write in made_up.WRITERS.values()
)
MODELS = {
    "t5": _t5,
    "flan": partial(_t5, feed_forward_proj="gated-gelu", tie_word_embeddings=False),
    "marian": _marian,
    "marian_tagged": partial(_marian, tags=["fra", "spa"], activation_function="relu"),
    "marian_separate": partial(_marian, separate_vocabs=True, activation_function="gelu"),
    "opus_zip": _opus_zip,
    "opus_zip_untied": partial(
        _opus_zip, tied_embeddings_all=False, transformer_ffn_activation="relu"
    ),
    "opus_zip_trained": lambda _: TRAINED,
}


def log_probs(model, pairs):
    """An imported model's, in one batch, for each token of each target and for its end mark."""
    sources, targets = (tf.constant(side) for side in zip(*pairs, strict=True))
    source = with_end(*model.codec.source.tokenize(sources))
    target, counts = model.codec.target.tokenize(targets)
    losses = model.network.token_losses(source, with_end(target, counts)).numpy()
    return [-row[: count + 1] for row, count in zip(losses, counts.numpy(), strict=True)]
