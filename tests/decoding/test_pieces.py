import pytest
import tensorflow as tf

from seq2seq_online.config.settings import SpanSettings
from seq2seq_online.decoding.pieces import Pieces
from seq2seq_online.text.spans import SpanFinder


@pytest.mark.parametrize(
    ("source", "written", "wanted"),
    [
        ("下雨了。我们在家。", ["It rained.", "We stayed."], "It rained. We stayed."),
        ("It rained. We stayed.", ["下雨了。", "我们在家。"], "下雨了。我们在家。"),
        ("雨だ。家にいた。", ["下雨了。", "我们在家。"], "下雨了。我们在家。"),
        ("It rained.\nWe stayed. ", ["下雨了。", "我们在家。"], "下雨了。\n我们在家。 "),
        ("It rained.  We stayed.", ["Llovió.", "Sí."], "Llovió.  Sí."),
    ],
)
def test_the_space_between_sentences_suits_the_translation_s_script(source, written, wanted):
    pieces = Pieces(SpanFinder(SpanSettings()), tf.constant([source]), tf.constant([""]), 60)
    texts, _ = pieces.translations(tf.constant([[f" {text}"] for text in written]))
    assert tf.strings.reduce_join(texts).numpy().decode() == wanted
