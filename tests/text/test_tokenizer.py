import random
import sys

import pytest
import sentencepiece
import tensorflow as tf

from seq2seq_online.errors import TrainingError
from seq2seq_online.text.strings import is_blank
from seq2seq_online.text.subwords import END, FIRST_BYTE, PAD, learn_subwords
from seq2seq_online.text.tokenizer import Tokenizer, with_end
from tests import toy

AWKWARD = [
    *["", " ", "  two  spaces ", "<s>", "</s>", "<unk>", "<pad>", "<0x41>", "\u2581", "a\u2581b"],
    *["\ufdd0", "\ufffd", "\ufeff", "\0", "a\0b", "\t", "\r\n", "\u2028", "\x85", "\f", "\xa0"],
    *["ﬁ①", "e\u0301", "日本語", "👩‍👧"],
]


@pytest.fixture(scope="module")
def model():
    return learn_subwords([*(side for pair in toy.TRAIN for side in pair), *AWKWARD * 50], 500)


def test_any_text_comes_back_as_it_went_in(model):
    generator, tokenizer = random.Random(0), Tokenizer(model)

    def part():
        point = generator.choice(
            [generator.randrange(0xD800), generator.randrange(0xE000, 0x110000)]
        )
        return generator.choice([chr(point), generator.choice(AWKWARD), " archivo", "Open"])

    texts = AWKWARD + ["".join(part() for _ in range(generator.randrange(12))) for _ in range(500)]
    ids, counts = tokenizer.tokenize(tf.constant(texts))
    assert [text.decode() for text in tokenizer.spell(ids).numpy()] == [
        t and f" {t}" for t in texts
    ]
    assert (tf.math.count_nonzero(ids >= FIRST_BYTE, 1, dtype=tf.int32) == counts).numpy().all()


def test_the_graph_agrees_with_sentencepiece(model):
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    text = "Imprima el menú pequeño, Zoë."
    ids, _ = Tokenizer(model).tokenize(tf.constant([text]))
    assert ids.numpy().tolist() == [processor.encode(" " + text)]


def test_a_vocabulary_learnt_from_odd_lines_loads_with_its_ids_in_place(model):
    processor, tokenizer = sentencepiece.SentencePieceProcessor(model_proto=model), Tokenizer(model)
    assert tokenizer.size == len(processor)
    spellings = tokenizer.spellings.numpy()
    assert spellings[processor.piece_to_id("\u2581archivo")] == b" archivo"
    assert all(spellings[FIRST_BYTE:])


def test_blank_means_what_it_does_in_python():
    characters = [chr(point) for point in range(sys.maxunicode) if point < 0x3100]
    assert is_blank(tf.constant(characters)).numpy().tolist() == [c.isspace() for c in characters]


def test_with_end_cuts_closes_and_pads():
    ids = with_end(tf.constant([[7, 8, 9], [7, 0, 0]]), tf.constant([2, 0]))
    assert ids.numpy().tolist() == [[7, 8, END], [END, PAD, PAD]]


def test_a_vocabulary_too_small_for_the_script_is_named():
    with pytest.raises(TrainingError, match=r"vocabulary\.size is 300"):
        learn_subwords([chr(0x4E00 + i) * 3 for i in range(200)], 300)
