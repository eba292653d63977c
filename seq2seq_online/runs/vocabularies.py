"""A run's vocabularies: learnt from its corpus, and read back as tokenizers."""

from collections.abc import Sequence

import tensorflow as tf

from seq2seq_online.corpus import Pair
from seq2seq_online.errors import ModelError
from seq2seq_online.files import write_atomically
from seq2seq_online.runs.run import Run
from seq2seq_online.text.codec import Codec, tokenizer_of, vocabularies_of

_DAMAGE = OSError, RuntimeError, ValueError, LookupError, TypeError, tf.errors.OpError


def learn_vocabularies(run: Run, sentences: Sequence[Pair]) -> None:
    write_vocabularies(run, vocabularies_of(run.recipe.vocabulary, sentences))


def write_vocabularies(run: Run, vocabularies: Sequence[bytes]) -> None:
    for path, vocabulary in dict(zip(run.vocabularies, vocabularies, strict=True)).items():
        with write_atomically(path) as file:
            file.write(vocabulary)


def copy_vocabularies(run: Run, origin: Run) -> None:
    write_vocabularies(run, [path.read_bytes() for path in origin.vocabularies])


def load_codec(run: Run) -> Codec:
    for path in dict.fromkeys(run.vocabularies):  # each on its own, to name a damaged one
        try:
            tokenizer_of(run.recipe.vocabulary, path.read_bytes())
        except _DAMAGE as error:
            raise ModelError(f"{path} is missing or damaged. Restore it from a backup.") from error
    source, target = (path.read_bytes() for path in run.vocabularies)
    return Codec.of(run.recipe, (source, target))
