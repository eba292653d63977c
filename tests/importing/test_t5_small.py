"""The real google-t5/t5-small, from the hub, through one export."""

import re
import unicodedata

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf

import seq2seq_online
from seq2seq_online.pretrained.reading import read_checkpoint
from seq2seq_online.text.imported import SharedIds, SourceTokenizer
from seq2seq_online.text.tokenizer import Tokenizer
from tests.host import Host

pytestmark = pytest.mark.exhaustive
NAME, LANGUAGES = "google-t5/t5-small", ("en", "fr")
SPANS = r"</?\w+/?>|%\d?\$?[sd]|\{+\w+\}+|https://\S+\w|[0-9]+|🎉|Москва|東京"
AWKWARD = [
    "Hello {name}, you have %d new messages in %s.",
    "Click <b>Save</b> to keep <i>all <u>your</u> changes</i>.",
    "<b>Warning:</b> the <i>red</i><u>button</u> stops the <b>machine</b>",
    "Press <x1/> and <x2/>, then see https://example.org/a?b=c for {{count}} more.",
    "Copy %1$s to %2$s, {a} to {b}, and {c} to {d} in 3 days.",
    "She flew from Москва to 東京 in 1999 🎉 and came back.",
    "From now on, the work is done [in part] by <b>Zoë</b>.",
    "DO NOT OPEN THE COVER WHILE 2 LIGHTS ARE ON.",
]


@pytest.fixture(scope="module")
def loaded(once):
    def export(folder):
        seq2seq_online.export(pretrained=NAME, languages=LANGUAGES, export_dir=folder)

    return Host(once("export-t5-small", export) / "1")


@pytest.fixture
def host(loaded):
    loaded.restore()
    return loaded


def test_text_is_cut_as_t5_cuts_it():
    checkpoint = read_checkpoint(NAME, LANGUAGES)
    original = sentencepiece.SentencePieceProcessor(model_proto=checkpoint.source.sentencepiece)
    source, target = SharedIds(checkpoint.source, checkpoint.target).vocabularies(())
    generator = np.random.default_rng(0)
    texts = ["".join(generator.choice(checkpoint.source.pieces, 12)) for _ in range(500)]
    texts = [" ".join(text.replace("▁", " ").split()) for text in texts]
    rows = original.encode(texts, out_type=str)
    wanted = [[piece.replace("▁", " ") for piece in row] for row in rows]
    for tokenizer in SourceTokenizer(source), Tokenizer(target):
        rows = tokenizer.spellings.numpy()[tokenizer.tokenize(tf.constant(texts))[0]]
        assert [[piece.decode() for piece in row if piece] for row in rows] == wanted


def test_it_translates_and_numbers_and_tags_fall_into_place(host):
    wanted = {
        "The house is wonderful.": "La maison est merveilleuse.",
        "OK": "OK",
        "I have 1 dog.": "J'ai 1 chien.",
        "I have 48213 dogs.": "J'ai 48213 chiens.",
        "Choose <b>one</b>, <i>two</i> or six.": "Choisissez <b>un</b>, <i>deux</i> ou six.",
    }
    assert host.translate(*wanted) == list(wanted.values())


def test_every_span_comes_back_once_and_nothing_else_of_the_model_s_shows(host):
    for source, text in zip(AWKWARD, host.translate(*AWKWARD), strict=True):
        assert sorted(re.findall(SPANS, text)) == sorted(re.findall(SPANS, source)), text
        assert not re.search("<unk>|[\0-\x1f\ufdd1]", text), text
        assert [text.count(mark) for mark in "[]"] == [source.count(mark) for mark in "[]"], text


def test_a_decomposed_source_is_translated_as_a_composed_one(host):
    source = "The café is near the château."
    assert len(set(host.translate(source, unicodedata.normalize("NFD", source)))) == 1


def test_a_prefix_may_have_characters_that_t5_lacks(host):
    source, typed = "From <b>today</b>, the work is free.", "À partir d’<b>aujourd’hui</b>, l’œuv"
    prefixes = [typed[:length] for length in (1, 5, 11, 13, 20, 27, len(typed))]
    found = host.decode([source] * len(prefixes), 2, prefixes)["translations"][:, 0]
    for prefix, text in zip(prefixes, map(bytes.decode, found), strict=True):
        assert text.startswith(prefix) and re.findall("</?b>", text) == ["<b>", "</b>"], text


def test_an_edit_comes_back_teaches_its_term_and_leaves_the_base_alone(host):
    base = host.base()
    edit = "Open the folder now.", "Ouvrez le répertoire\xa0: Ça y est…"
    other = {"source": ["Close the folder."], "target": ["Fermez le répertoire."]}
    before = host("score", **other)["log_prob"][0]
    host.update(*edit)
    assert host.translate(edit[0]) == [edit[1]]
    assert host("score", **other)["log_prob"][0] > before + 1
    np.testing.assert_equal(host.base(), base)
