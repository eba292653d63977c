"""All that stands between text and a model's ids."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.config.settings import DecodingSettings, Recipe, VocabularySettings
from seq2seq_online.corpus import Pair, spread
from seq2seq_online.grammar.patterns import unreadable_words
from seq2seq_online.text.imported import SourceTokenizer, readable_letters
from seq2seq_online.text.pairs import mask_pairs
from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.text.subwords import FIRST_SUBWORD, learn_subwords
from seq2seq_online.text.tokenizer import Tokenizer, with_end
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
            unreadable = unreadable_words(readable_letters(vocabularies[0]))
            find = SpanFinder(recipe.spans, stand_ins=True, unreadable=unreadable)
            return cls(SourceTokenizer(vocabularies[0]), Tokenizer(vocabularies[1]), find)
        source = tokenizer_of(recipe.vocabulary, vocabularies[0])
        joint = recipe.vocabulary.joint
        target = source if joint else tokenizer_of(recipe.vocabulary, vocabularies[1])
        ours, theirs = (
            b" ".join(side.spellings.numpy()[FIRST_SUBWORD:]).decode() for side in (source, target)
        )
        unreadable = unreadable_words(filter(str.isalpha, set(ours + theirs)))
        apostrophe = "’" if "’" in ours and "'" not in ours else "'"
        return cls(source, target, SpanFinder(recipe.spans, False, unreadable, apostrophe))

    def pair_ids(self, source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
        """[B] pairs -> their pieces' ids, cut at an export's usual limits, and whose each is."""
        masked, limits = mask_pairs(self.find_spans, source, target), DecodingSettings()
        sides = [
            (self.source.tokenize(masked.source), limits.max_source_tokens),
            (self.target.tokenize(masked.target), limits.max_target_tokens),
        ]
        return [with_end(ids, tf.minimum(n, most)) for (ids, n), most in sides] + [masked.owners]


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
