import tensorflow as tf

from seq2seq_online.decoding.mending import mended


def mend(source, *texts):
    found = mended(tf.constant([texts]), tf.constant([[source]]), tf.constant([[False]]))
    return [text.decode() for text in found.numpy()[0]]


def test_sound_quotations_are_left_as_they_are():
    texts = ['Voir « le "nom" ici »', 'Voir "a" "b"', "Voir « a » et “b”", "Siehe „a“ und „b“"]
    assert mend('See "a" and "b"', *texts) == texts
    assert mend('Is it "a"?', "Est-ce « a ?\xa0»") == ["Est-ce « a ?\xa0»"]


def test_what_was_left_open_or_empty_is_mended():
    assert mend('See "a"', 'Voir « a"', 'Voir a ""') == ["Voir « a »", 'Voir "a"']
    assert mend("See it?", "Voir (le.", "Voir (le) ?") == ["Voir le?", "Voir (le) ?"]
