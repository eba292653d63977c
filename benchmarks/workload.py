"""The peers' benchmark work: random weights, and random sentences of exactly LENGTH subwords."""

import functools
import random
import string
from typing import NamedTuple

import sentencepiece

from seq2seq_online.config.settings import Recipe, load_recipe
from seq2seq_online.text.subwords import FIRST_SUBWORD, learn_subwords, spellings

LENGTH, TRAINING_BATCH = 20, 64


class Size(NamedTuple):
    embedding: int
    encoder: int  # per direction
    decoder: int
    vocabulary: int  # per side
    peer_parameters: int


SIZES = {
    "small": Size(256, 256, 512, 8_000, 12_270_400),
    "large": Size(620, 1000, 1000, 30_000, 92_830_000),
}


def recipe(size: Size) -> Recipe:
    """`attention_small` at the peer's dimensions, and like it without tying or regularisation."""
    model = {
        "embedding": size.embedding,
        "encoder": size.encoder,
        "decoder": size.decoder,
        "alignment": size.decoder,
        "maxout": size.embedding,  # as in the recipe
        "tied_embeddings": False,
    }
    training = {"batch_size": TRAINING_BATCH, "batch_tokens": 0, "dropout": 0, "label_smoothing": 0}
    overrides = {f"model.{key}": value for key, value in model.items()}
    overrides |= {f"training.{key}": value for key, value in training.items()}
    return load_recipe("attention_small", overrides)


@functools.cache
def vocabulary(size: Size) -> bytes:
    """A real SentencePiece model, learnt from made-up words."""
    generator = random.Random(0)
    words = [
        "".join(generator.choices(string.ascii_lowercase, k=generator.randint(2, 5)))
        for _ in range(2 * size.vocabulary)
    ]
    model = learn_subwords(words, size.vocabulary)
    if (entries := len(spellings(model))) != size.vocabulary:
        raise RuntimeError(f"expected a vocabulary of {size.vocabulary}, got {entries}")
    return model


class Sentences:
    """Draws uniformly from the words that are one subword each."""

    def __init__(self, vocabulary: bytes) -> None:
        processor = sentencepiece.SentencePieceProcessor(model_proto=vocabulary)
        pieces = [spelling.decode() for spelling in spellings(vocabulary)[FIRST_SUBWORD:]]
        words = [piece for piece in pieces if piece.startswith(" ") and piece.strip()]
        self.words = [word.strip() for word in words if len(processor.encode(word)) == 1]
        self._generator = random.Random(0)

    def draw(self, count: int, length: int = LENGTH) -> list[str]:
        return [" ".join(self._generator.choices(self.words, k=length)) for _ in range(count)]
