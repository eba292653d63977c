"""All that stands between text and a model's ids."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from seq2seq_online.config.settings import Recipe, VocabularySettings
from seq2seq_online.corpus import Pair, spread
from seq2seq_online.text.imported import SourceTokenizer, unreadable_words
from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.text.subwords import learn_subwords
from seq2seq_online.text.tokenizer import Tokenizer
from seq2seq_online.text.words import WordTokenizer, learn_words

_MOST_PAIRS_FOR_SUBWORDS = 100_000  # SentencePiece holds all that it is given


class Codec(NamedTuple):
    source: Tokenizer
    target: Tokenizer  # the same object, for a joint vocabulary
    find_spans: SpanFinder

    @classmethod
    def of(cls, recipe: Recipe, vocabularies: tuple[bytes, bytes]) -> "Codec":
        """From the source's and the target's vocabulary, as `vocabularies_of` gives them."""
        if recipe.vocabulary.unit == "imported":
            own = (*recipe.spans.patterns, unreadable_words(vocabularies[0]))
            find = SpanFinder(replace(recipe.spans, patterns=own), stand_ins=True)
            return cls(SourceTokenizer(vocabularies[0]), Tokenizer(vocabularies[1]), find)
        source = tokenizer_of(recipe.vocabulary, vocabularies[0])
        joint = recipe.vocabulary.joint
        target = source if joint else tokenizer_of(recipe.vocabulary, vocabularies[1])
        return cls(source, target, SpanFinder(recipe.spans))


def tokenizer_of(settings: VocabularySettings, vocabulary: bytes) -> Tokenizer:
    return (WordTokenizer if settings.unit == "words" else Tokenizer)(vocabulary)


def vocabularies_of(settings: VocabularySettings, sentences: Sequence[Pair]) -> tuple[bytes, bytes]:
    """Learns the source's and the target's: a SentencePiece model, or a list of words."""
    learn = learn_words
    if settings.unit == "subwords":
        learn, sentences = learn_subwords, spread(sentences, _MOST_PAIRS_FOR_SUBWORDS)
    if settings.joint:
        joint = learn((text for pair in sentences for text in pair), settings.size)
        return joint, joint
    source_size, target_size = settings.sizes
    return (
        learn((pair.source for pair in sentences), source_size),
        learn((pair.target for pair in sentences), target_size),
    )
