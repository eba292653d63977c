"""The store, the notes and the vote, each against a plain Python or NumPy account of it."""

import random

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.memory.cues import CUES, Trail
from seq2seq_online.memory.entries import FACTS, LINKS, Entries
from seq2seq_online.memory.fuzzy import find_neighbours
from seq2seq_online.memory.gate import Gate
from seq2seq_online.memory.lexicon import Lexicon
from seq2seq_online.memory.notes import read_notes, take_notes
from seq2seq_online.memory.store import Segments, Store, StoredPieces
from seq2seq_online.memory.vote import vote_along, with_vote
from seq2seq_online.models.base import shifted, without_alignment
from seq2seq_online.runs.loading import load_model
from seq2seq_online.text.subwords import START
from seq2seq_online.text.tokenizer import with_end


def write(store, source, target, context=""):
    segments = Segments(*(tf.constant([text]) for text in (source, target, context)))
    pieces = StoredPieces(segments.source, segments.target, tf.constant([0]), tf.constant([True]))
    store.write(store.change(segments, segments.source, pieces))


@pytest.mark.parametrize("frozen_at", [None, 12])
def test_the_store_is_a_dictionary_by_source_and_context_that_drops_nothing(frozen_at):
    generator, store, own, latest = random.Random(0), Store(5), {}, {}
    asked = [(f"source {n}", context) for n in range(15) for context in ["", "menu", "state"]]
    for turn in range(70):
        if turn == frozen_at:
            store.freeze_records()
            assert not any(store.records.numpy())
        source, context = generator.choice(asked)
        write(store, source, f"target {turn}", context)
        own[source, context] = latest[source] = f"target {turn}"

        places = store.latest(store.literal_keys, *map(tf.constant, zip(*asked, strict=True)))
        found = tf.where(places >= 0, store.segments(tf.maximum(places, 0))[1], "")
        assert [target.decode() for target in found.numpy()] == [
            (context and own.get((source, context))) or latest.get(source, "")
            for source, context in asked
        ]
    assert np.count_nonzero(store.stamps) == len(own) > 32


def test_neighbours_cover_a_rare_word_that_the_closest_sentences_lack():
    store = Store(100)
    write(store, "Feathering softens edges", "rare")
    for name in "abcdefghijkl":
        write(store, f"You can change the {name} of the selection", name)
    write(store, "Nothing in common", "unrelated")
    found = find_neighbours(store, tf.constant(["You can change the feather of the selection"]))
    targets = found.targets[0].numpy().tolist()
    assert targets[0] == b"l"  # the latest of the closest
    assert float(found.similarity[0, 0]) == pytest.approx(7 / 8)
    assert b"rare" in targets
    assert b"unrelated" not in targets


def test_notes_hold_what_the_model_did(run_of):
    model, codec = load_model(run_of("attention"))
    source = with_end(*codec.source.tokenize(tf.constant(["Open the Zebra now.", "File"])))
    target = with_end(*codec.target.tokenize(tf.constant(["Abra la cebra.", "El archivo nuevo"])))
    lexicon = Lexicon(codec.source)
    notes = read_notes(
        take_notes(model.read_along(source, target), (lexicon, lexicon), source, target), 100
    )

    real = target.numpy() > 0
    np.testing.assert_array_equal(notes.token, target)
    np.testing.assert_allclose(notes.surprise, model.token_losses(source, target), atol=3e-3)
    alignments = model.alignments(source, target).numpy()
    np.testing.assert_allclose(notes.attention[..., 0][real], alignments.max(2)[real], atol=3e-3)
    attended = np.take_along_axis(source.numpy(), alignments.argmax(2), axis=1)
    np.testing.assert_array_equal(notes.attended[:, :, 0, 0][real], attended[real])
    spelt = tf.gather(codec.target.spellings, target[0, :-1]).numpy()
    words = np.split(spelt, np.flatnonzero(notes.starts_word[0, :-1]))
    assert b" ".join(map(b"".join, words)).split() == [b"Abra", b"la", b"cebra", b"."]


def test_the_vote_is_a_mixture_that_sums_to_one():
    generator, tokens, vocabulary = np.random.default_rng(0), [7, 5, 7, 9, 0], 12
    facts = generator.random([len(FACTS), 1, 5], np.float32)
    facts[FACTS.index("real")] = np.sign(tokens)
    ids, links = tf.constant([[tokens]] * 3), tf.zeros([len(LINKS), 1, 2, 5])
    entries = Entries(
        ids, links, tf.constant(facts), demands=tf.constant([[-99.0, -99, -99, 1, 0]])
    )
    weights = generator.normal(size=[3, len(FACTS)]).astype(np.float32)
    gate = Gate(weights, np.zeros([3, len(CUES)], np.float32), np.float32([[1, -1, 0.5]]))
    own = generator.dirichlet(np.ones(vocabulary), 1).astype(np.float32)

    def model(previous, state):
        return (tf.math.log(own), tf.constant([[0.5, 0.5]])), state

    step = without_alignment(with_vote(model, entries, gate, 1, vocabulary))
    state = (), Trail.start(entries)
    mixed = np.exp(step(tf.constant([START]), state)[0][0])

    votes = np.exp(gate.output @ np.maximum(weights @ facts[:, 0], 0))[0, :4]
    cast = np.bincount(tokens[:3], votes[:3], vocabulary)  # the fourth defers to the model
    expected = ((1 + votes[3]) * own[0] + cast) / (1 + votes.sum())
    np.testing.assert_allclose(mixed, expected, rtol=1e-5)
    assert mixed.sum() == pytest.approx(1, abs=1e-5)


def test_the_vote_along_a_known_target_is_that_of_its_steps():
    random, (sentences, length, count, size) = np.random.default_rng(0), (2, 6, 9, 8)

    def drawn(*shape):
        return tf.constant(random.random(shape, np.float32))

    ids, target = (
        tf.constant(random.integers(START, size, shape, np.int32))
        for shape in ([3, sentences, count], [sentences, length])
    )
    links, facts = drawn(len(LINKS), sentences, 4, count), drawn(len(FACTS), sentences, count)
    entries = Entries(ids, links, facts, demands=-4 * drawn(sentences, count))
    gate = Gate(drawn(3, len(FACTS)) - 0.5, drawn(3, len(CUES)) - 0.3, drawn(1, 3))
    log_probs = tf.nn.log_softmax(3 * drawn(sentences, length, size))
    attention = drawn(sentences, length, 4)

    def model(previous, t):
        return (log_probs[:, t], attention[:, t]), t + 1

    step = without_alignment(with_vote(model, entries, gate, 1, size))
    state = 0, Trail.start(entries)
    found, trail = vote_along(log_probs, attention, target, entries, gate)
    for t in range(length):
        mixed, state = step(shifted(target)[:, t], state)
        wanted = tf.gather(mixed, target[:, t], batch_dims=1)
        np.testing.assert_allclose(found[:, t], wanted, atol=1e-5)
    np.testing.assert_allclose(trail, state[1], atol=1e-6)
