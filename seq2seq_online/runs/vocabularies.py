"""A run's vocabularies: learnt from its corpus, and read back as tokenizers."""

from collections.abc import Sequence

import tensorflow as tf

from seq2seq_online.corpus import Pair, spread
from seq2seq_online.errors import ModelError
from seq2seq_online.files import write_atomically
from seq2seq_online.runs.run import Run
from seq2seq_online.text.codec import Codec
from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.text.subwords import learn_subwords
from seq2seq_online.text.tokenizer import Tokenizer
from seq2seq_online.text.words import WordTokenizer, learn_words

_MOST_PAIRS_FOR_SUBWORDS = 100_000  # SentencePiece holds all that it is given
_DAMAGE = OSError, RuntimeError, ValueError, LookupError, TypeError, tf.errors.OpError


def learn_vocabularies(run: Run, sentences: Sequence[Pair]) -> None:
    settings = run.recipe.vocabulary
    learn = learn_words
    if settings.unit == "subwords":
        learn, sentences = learn_subwords, spread(sentences, _MOST_PAIRS_FOR_SUBWORDS)
    for path, size in dict(zip(run.vocabularies, settings.sizes, strict=True)).items():
        sides = [side for side in (0, 1) if run.vocabularies[side] == path]
        with write_atomically(path) as file:
            file.write(learn((pair[side] for pair in sentences for side in sides), size))


def copy_vocabularies(run: Run, origin: Run) -> None:
    for ours, theirs in zip(run.vocabularies, origin.vocabularies, strict=True):
        with write_atomically(ours) as file:
            file.write(theirs.read_bytes())


def load_codec(run: Run) -> Codec:
    kind = WordTokenizer if run.recipe.vocabulary.unit == "words" else Tokenizer
    tokenizers = {}
    for path in dict.fromkeys(run.vocabularies):
        try:
            tokenizers[path] = kind(path.read_bytes())
        except _DAMAGE as error:
            raise ModelError(f"{path} is missing or damaged. Restore it from a backup.") from error
    source, target = run.vocabularies
    return Codec(tokenizers[source], tokenizers[target], SpanFinder(run.recipe.spans))
