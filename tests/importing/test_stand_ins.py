"""Stand-ins against the plain statement of their rule in tests/equations.py, for random ids."""

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.models.base import lengths
from seq2seq_online.models.transformer.imported import StandIns
from seq2seq_online.text.subwords import END, FIRST_BYTE, PAD
from seq2seq_online.text.tokenizer import with_end
from tests import equations
from tests.importing.toy import imported
from tests.models.test_models import padded
from tests.stepping import searched, stepped


@pytest.fixture(
    params=["t5", "separate", pytest.param("small letters", marks=pytest.mark.exhaustive)]
)
def network(request):
    return imported(request.param)[1].network


def drawn_pairs(network, seed=0):
    """Sources with repeated slots, with stand-ins as plain text, with none, and with too many."""
    random, table = np.random.default_rng(seed), network.stand_ins.numpy()
    tokens = np.arange(len(table))
    borrows, is_slot = table[:, 0] != table[:, 2], table[:, 1] != PAD
    borrows = (borrows | is_slot) & (tokens >= FIRST_BYTE)
    plain = tokens[~borrows & (tokens >= FIRST_BYTE) & (tokens < network.output_bias.shape[0])]
    unhinted = tokens[is_slot & (tokens < network.output_bias.shape[0])]

    def some(choices, count):
        return [int(token) for token in random.choice(choices, count)]

    sources = [some(plain, 3), [], some(tokens[borrows & ~is_slot], 45) + some(unhinted, 3)]
    for _ in range(5):
        slots = some(tokens[is_slot], 5) + some(unhinted, 4)
        lenders = [int(token) for token in table[slots, 2:4].ravel() if token > END]
        source = [*slots, *slots[:2], *lenders[::5], *some(tokens[borrows], 2), *some(plain, 2)]
        sources.append(random.permutation(source).tolist())
    targets = []
    for source in sources:
        written = [token for token in table[source, :4].ravel() if token > END]
        targets.append(some(written + some(plain, 3) + some(unhinted, 1), random.integers(1, 9)))
    return [[[*row, END] for row in rows] for rows in (sources, targets)]


def test_shares_follow_the_rule_and_make_no_probability(network):
    random, table = np.random.default_rng(0), network.stand_ins.numpy()
    sources, size = drawn_pairs(network)[0], network.output_bias.shape[0]
    source = padded(sources, 1)
    # Sharp, so that most of the probability is often one stand-in's.
    logits = random.normal(size=[len(sources), 6, size])
    logits += (
        12 * np.isin(range(size), table[table[:, 1] != PAD, 2:4]) * random.random(logits.shape)
    )
    log_probs = tf.nn.log_softmax(logits.astype(np.float32))
    looks = random.random([len(sources), 6, source.shape[1]]) ** 8 * (source.numpy() > 0)[:, None]
    looks = (looks / looks.sum(axis=2, keepdims=True)).astype(np.float32)

    stand_ins = StandIns(tf.constant(table), source)
    found = stand_ins.passed_on(log_probs, tf.constant(looks)).numpy()
    shown = stand_ins.shown(tf.tile(tf.range(size)[None], [len(sources), 1])).numpy()
    assert np.exp(found).sum(axis=2).max() < 1 + 1e-5
    for row, ids in enumerate(sources):
        rule = equations.StandIns(table, ids)
        assert stand_ins.source[row, : len(ids)].numpy().tolist() == rule.source
        assert shown[row].tolist() == list(map(rule.shown, range(size)))
        wanted = map(rule.passed_on, log_probs[row].numpy(), looks[row, :, : len(ids)])
        np.testing.assert_allclose(found[row], list(wanted), atol=1e-4)


def test_forcing_and_stepping_equal_the_equations_alone_and_in_a_batch(network):
    sources, targets = drawn_pairs(network)
    source, target = padded(sources, 2), padded(targets)
    forced = network.logits(source, target).numpy()
    by_steps = stepped(network, source, target, at_once=2).numpy()
    weights = {name: weight.numpy() for name, weight in network.named_variables().items()}
    for row, pair in enumerate(zip(sources, targets, strict=True)):
        wanted = equations.distributions(network.settings, weights, *pair)
        routes = [forced[row], by_steps[row]]
        if row < 4:
            routes.append(network.logits(*(padded([ids]) for ids in pair))[0])
        for found in routes:
            np.testing.assert_allclose(found[: len(wanted)], wanted, rtol=1e-5, atol=1e-3)


def test_every_result_of_a_search_has_the_log_probability_that_forcing_gives_it():
    network = imported("t5")[1].plain_network()
    table, bias = network.stand_ins.numpy(), network.output_bias.numpy()
    bias[table[table[:, 1] != PAD, 2:4].clip(END + 1)] += 4
    network.output_bias.assign(bias)
    source = padded(drawn_pairs(network)[0])
    found = searched(network, source, width=3, caps=[5] * len(source))
    ids = tf.reshape(found.ids, [-1, 5])
    assert (table[ids, 1] != PAD).sum() > 10  # slots
    forced = network((tf.repeat(source, 3, axis=0), with_end(ids, lengths(ids))))
    np.testing.assert_allclose(forced, tf.reshape(found.log_probs, [-1]), atol=1e-3)


def test_an_empty_batch_has_empty_results():
    network, nothing = imported("t5")[1].network, tf.zeros([0, 1], tf.int32)
    assert network.token_losses(nothing, nothing).shape == (0, 1)
    assert network.read_along(nothing, nothing).attention.shape == (0, 1, 1)
