"""The index must pass every term that the graph would find."""

from collections import defaultdict

import pytest
import tensorflow as tf

from seq2seq_online.runtime.term_index import TermIndex
from seq2seq_online.terms.languages import LANGUAGES, Language
from seq2seq_online.terms.words import Words

ROOTS = "fl ax bo key tab canal Äpf lápi opci okn printer сло файл"
ENDINGS = (
    "a e o y s x z f n al es en ern ies aux ales ves ces ão ões ón ones us uses "
    "ą ów ami iami iach iego ych й я ями ого ому ях"
)


def index_of(*sources):
    index = TermIndex()
    index.extend(sources)
    return index


@pytest.mark.parametrize("language", [*LANGUAGES, "any other"])
def test_it_passes_each_word_with_the_same_stem(language):
    words = [root + ending for root in ROOTS.split() for ending in ["", *ENDINGS.split()]]
    stems = Words.of(tf.constant(words), LANGUAGES.get(language, Language())).stems.numpy()
    alike, index = defaultdict(set), index_of(*words)
    for number, stem in enumerate(stems):
        alike[stem].add(number)
    missed = [
        (word, words[number])
        for word, stem in zip(words, stems, strict=True)
        for number in alike[stem] - set(index.find(word))
    ]
    assert missed == [] and len(alike) < len(words)


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("layer mask", "Add LAYER-MASKS"),
        ("layer", "New La_yer"),
        ("layer", r"First\nlayer"),
        ("打印机", "选择打印机。"),
        ("C++", "Written in C++."),
    ],
)
def test_it_passes_a_term_however_it_is_written_and_not_its_neighbours(term, text):
    assert index_of("printer", term, "layer group", "打开").find(text) == [1]
