"""An imported vocabulary against the SentencePiece model and the rows that it was made from."""

import random

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf

from seq2seq_online.importing import import_model
from seq2seq_online.text.masking import Source
from seq2seq_online.text.subwords import END, FIRST_BYTE, FIRST_SUBWORD, START, UNKNOWN
from tests import toy
from tests.importing.toy import CHARACTERS, VARIANTS, checkpoint, cutter, imported
from tests.text.test_tokenizer import AWKWARD

every_variant = pytest.mark.parametrize("variant", VARIANTS)


def cut(tokenizer, texts):
    ids, counts = (each.numpy() for each in tokenizer.tokenize(tf.constant(texts)))
    return [row[:count] for row, count in zip(ids, counts, strict=True)]


def pieces(tokenizer, ids):
    return [text.decode().replace(" ", "▁") for text in tokenizer.spellings.numpy()[ids]]


def jumbled(characters, count=200):
    """Words of both languages, with parts of them and stray characters stuck on."""
    generator = random.Random(0)
    words = sorted({word for pair in toy.pairs() for side in pair for word in side.split()})

    def word():
        whole = generator.choice(words)
        part = generator.choice(words)[generator.randrange(4) :]
        return generator.choice([whole, whole, part, whole + part, generator.choice(characters)])

    return [" ".join(word() for _ in range(generator.randint(1, 4))) for _ in range(count)]


@every_variant
@pytest.mark.parametrize("side", ["source", "target"])
def test_text_is_cut_as_the_original_cut_it(variant, side):
    checkpoint, model = imported(variant)
    native, tokenizer = getattr(checkpoint, side), getattr(model.codec, side)
    original = sentencepiece.SentencePieceProcessor(model_proto=native.sentencepiece)
    # Only a source is normalised, here from a ligature, wide letters and odd spaces.
    texts = jumbled(["a.", "zz", *["ﬁle", "ｍenu", "a\xa0 b", " \t"] * (side == "source")])
    texts = [t for t in texts if side == "source" or t.split(" ") == t.split()]
    known = {
        text: wanted
        for text in texts
        if original.unk_id() not in original.encode(text)
        and set(wanted := original.encode(text, out_type=str)) <= set(native.pieces)
    }
    assert len(known) > 30
    assert [pieces(tokenizer, ids) for ids in cut(tokenizer, list(known))] == list(known.values())


@every_variant
def test_any_target_comes_back_as_it_went_in(variant):
    generator, tokenizer = random.Random(0), imported(variant)[1].codec.target
    odd = [*AWKWARD, "Q", "Ç", "…", " \x01", "\x0e", "\ufdd1", "\x01\ufdd17\ufdd1", ">>spa<<"]

    def part():
        return generator.choice([chr(generator.randrange(0x3000)), *odd, " archivo", " file"])

    texts = odd + ["".join(part() for _ in range(generator.randrange(9))) for _ in range(300)]
    ids, _ = tokenizer.tokenize(tf.constant(texts))
    assert [t.decode() for t in tokenizer.spell(ids).numpy()] == [t and f" {t}" for t in texts]
    assert not np.isin(ids, [UNKNOWN, START, END]).any()


@every_variant
def test_each_piece_has_the_row_that_the_checkpoint_s_vocabulary_gives_it(variant):
    checkpoint, model = imported(variant)
    network, size = model.network, model.codec.target.size
    ours = {text: token for token, text in enumerate(model.codec.target.spellings.numpy())}
    scale = checkpoint.settings.embedding**0.5 if checkpoint.settings.scaled else 1
    sides = {
        "source": network.source_embedding.apply(tf.range(size)).numpy() / scale,
        "target": network.target_embedding.apply(tf.range(size)).numpy() / scale,
    }
    for side, table in sides.items():
        native = getattr(checkpoint, side)
        rows = {row: ours[p.replace("▁", " ").encode()] for row, p in enumerate(native.pieces) if p}
        rows |= {native.end: END, native.unknown: UNKNOWN}
        theirs, tokens = list(rows), list(rows.values())
        wanted = getattr(checkpoint, f"{side}_table")[theirs]
        np.testing.assert_allclose(table[tokens], wanted, rtol=1e-5)
    np.testing.assert_allclose(sides["target"][START], checkpoint.start, rtol=1e-5)
    np.testing.assert_array_equal(
        network.output_bias.numpy()[tokens], checkpoint.output_bias[theirs]
    )


def test_a_piece_that_has_no_row_is_spelt_in_bytes_and_read_as_the_unknown():
    checkpoint, model = imported("learnt pieces")
    original = sentencepiece.SentencePieceProcessor(model_proto=checkpoint.source.sentencepiece)
    assert original.piece_to_id("Q") != original.unk_id() and "Q" not in checkpoint.source.pieces
    for tokenizer in model.codec[:2]:
        assert cut(tokenizer, ["aQ"])[0][-1] == FIRST_BYTE + ord("Q")
    assert shown(model, "AQ")[-1] == "<unk>"


def test_a_side_is_not_cut_into_the_other_side_s_pieces():
    source, target = imported("separate")[1].codec[:2]
    for tokenizer, own, other in (source, "drawing", "dibujo"), (target, "dibujo", "drawing"):
        whole, parts = cut(tokenizer, [own, other])
        assert (len(whole), len(parts)) == (1, len(other) + 1)
        assert parts.min() >= FIRST_SUBWORD


def shown(model, text):
    """The pieces that the pretrained model reads for a sentence."""
    codec, text = model.codec, tf.constant([text])
    masked = Source(codec.find_spans, text).masked(codec.find_spans)
    (ids,) = model.network._stand_ins(codec.source.tokenize(masked)[0]).source.numpy()
    return ["<unk>" if t == UNKNOWN else pieces(codec.source, [t])[0] for t in ids]


@pytest.mark.parametrize(
    ("span", "number"),
    [
        *{"0": "0", "1": "1", "7": "7", "21": "21", "1 cm": "1", "$1": "1", "-5": "5"}.items(),
        # The vocabulary lacks these, so it shows one that ends alike and is not 1.
        *{"31": "21", "58": "8", "41": "21"}.items(),
        *dict.fromkeys(["1.5", "1,000", "48213", "%d", "%1$d", "{count}"], "150").items(),
        *dict.fromkeys(["1999", "2024"], "2010").items(),
    ],
)
def test_a_number_is_shown_as_one_that_takes_the_same_grammar(span, number):
    model = imported("t5")[1]
    assert shown(model, f"Open {span}") == ["▁Open", f"▁{number}"]
    assert shown(model, f"({span})") == ["▁(", number, ")"]


def test_placeholders_are_shown_as_different_capitals_and_tags_as_brackets():
    found = shown(imported("t5")[1], "Open {a} %s <b>KX-40b</b> https://example.org")
    assert found[:1] + found[3:6:2] == ["▁Open", "▁[", "]"]
    assert sorted(piece[-1] for piece in found[1:3] + found[4::2]) == list("JKXZ")


@pytest.mark.parametrize(
    ("variant", "wanted"),
    [
        ("unspaced", "▁Open ▁ B ▁ [ a ]"),
        ("small letters", "▁Open ▁ <unk> ▁ <unk> a <unk>"),
    ],
)
def test_a_poor_vocabulary_shows_what_it_can(variant, wanted):
    assert shown(imported(variant)[1], "Open 7 <b>a</b>") == wanted.split()


def test_a_side_is_shown_only_pieces_that_it_was_trained_on():
    """Marian has one vocabulary for both, so a row may be the other side's alone."""

    def one_sided(side):
        if side == "source":
            return cutter(side, CHARACTERS, ["X", "1", "7"])
        return cutter(side, CHARACTERS + "‘", ["X", "7"])

    model = import_model(checkpoint("marian", cutter=one_sided), ("en", "es"))
    assert shown(model, "Open 1") == ["▁Open", "▁7"]  # the target has no " 1"
    assert shown(model, "‘") == shown(model, "'")


def test_wide_punctuation_is_one_token_that_starts_as_the_plain_one():
    model = imported("t5")[1]
    wide, plain = (cut(model.codec.target, [text])[0][1:] for text in ("，。？（）：", ",.?():"))
    rows = model.network.target_embedding.apply
    np.testing.assert_array_equal(rows(tf.constant(wide)), rows(tf.constant(plain)))
    assert shown(model, "《file》、file。") == shown(model, '"file",file.')


def test_typography_that_the_model_lacks_is_made_plain():
    model = imported("t5")[1]
    assert shown(model, "“Open” – the file’s…") == shown(model, '"Open" - the file\'s...')


def test_a_word_in_a_script_that_the_model_lacks_is_a_span():
    find = imported("t5")[1].codec.find_spans
    (spans,) = find(tf.constant(["Open Москва, Zoë, ﬁle, xΩy and 東京 now."])).texts.numpy()
    assert [span.decode() for span in spans if span] == ["Москва", "xΩy", "東京"]
