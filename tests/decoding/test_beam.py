"""Beam search on made-up distributions, against exhaustive search and a plain Python beam."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.decoding.beam import beam_search, is_possible
from seq2seq_online.text.subwords import END, START

STATES = 997


class Language:
    """The next token's distribution depends on a hash of the whole history."""

    def __init__(self, seed, words):
        self.words = range(END + 1, END + 1 + words)
        logits = np.random.default_rng(seed).normal(0, 1.5, [STATES, self.words.stop])
        logits[:, END] += np.log(words) / 2
        self.table = (logits - np.logaddexp.reduce(logits, 1, keepdims=True)).astype(np.float32)

    def step(self, previous, state):
        state = (31 * state + previous) % STATES
        return tf.gather(self.table, state), state

    def log_prob(self, state, tokens):
        total = 0.0
        for previous, token in zip([START, *tokens], tokens, strict=False):
            state = (31 * state + previous) % STATES
            total += float(self.table[state, token])
        return total

    def search(self, states, beams, caps, min_length, penalty, **more):
        found = beam_search(
            lambda sentences: self.step,
            *map(tf.constant, (states, beams, caps)),
            width=max(beams),
            capacity=max(caps),
            min_length=min_length,
            length_penalty=penalty,
            **more,
        )
        return [
            [
                (tuple(ids[ids > 0]), pytest.approx(log_prob, abs=1e-4))
                for ids, log_prob, score in zip(*row, strict=True)
                if is_possible(score)
            ]
            for row in zip(*(tensor.numpy() for tensor in found), strict=True)
        ]

    def ranked(self, state, sentences, penalty):
        scored = [(tokens, self.log_prob(state, [*tokens, END])) for tokens in sentences]
        return sorted(scored, key=lambda item: -item[1] / (len(item[0]) + 1) ** penalty)

    def plain_beam(self, state, beam, cap, min_length, penalty):
        live, ended = [()], []
        for length in range(cap + 1):
            options = [(*tokens, word) for tokens in live for word in self.words if length < cap]
            best = sorted(options, key=lambda tokens: -self.log_prob(state, tokens))[:beam]
            bar = self.log_prob(state, best[-1]) if len(best) == beam else -np.inf
            if length >= min_length:
                ended += [t for t in live if self.log_prob(state, [*t, END]) >= bar]
            results, live = self.ranked(state, ended, penalty)[:beam], best
            if live and len(results) == beam:
                worst = results[-1][1] / (len(results[-1][0]) + 1) ** penalty
                if self.log_prob(state, live[0]) / (length + 1) ** penalty <= worst:
                    break
        return results


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_a_wide_beam_is_exhaustive_search(seed, penalty):
    language = Language(seed, words=3)
    everything = [s for n in range(5) for s in itertools.product(language.words, repeat=n)]
    (found,) = language.search([seed], [len(everything)], [4], 0, penalty)
    assert found == language.ranked(seed, everything, penalty)


@pytest.mark.parametrize(("seed", "words"), [(0, 2), (1, 6), (2, 40), (3, 300), (4, 1021)])
def test_each_sentence_of_a_batch_gets_what_a_plain_beam_gives_it(seed, words):
    language, random = Language(seed, words), np.random.default_rng(seed)
    states, beams, caps = (random.integers(1, top, 8).tolist() for top in (STATES, 7, 9))
    min_length, penalty = seed % 2, [0.0, 0.6, 1.0][seed % 3]
    assert language.search(states, beams, caps, min_length, penalty) == [
        language.plain_beam(*row, min_length, penalty)
        for row in zip(states, beams, caps, strict=True)
    ]


def test_length_is_credited_only_up_to_each_sentence_s_own_limit():
    language = Language(0, words=3)
    everything = [s for n in range(5) for s in itertools.product(language.words, repeat=n)]
    limits, beams = [2.0, 3.0], [len(everything)] * 2
    found = language.search([0, 0], beams, [4, 4], 0, 1.0, longest_credited=tf.constant(limits))
    scored = language.ranked(0, everything, 0.0)
    assert found == [
        sorted(scored, key=lambda item: -item[1] / min(len(item[0]) + 1, most)) for most in limits
    ]


def test_a_sentence_that_is_done_is_stepped_no_further():
    language, rows = Language(0, words=8), []
    language.step = lambda previous, state, step=language.step: (
        rows.append(len(previous)) or step(previous, state)
    )
    language.search([1, 2, 3], [2] * 3, [1, 6, 3], min_length=6, penalty=1.0)
    assert rows == [6, 6, 4, 4, 2, 2, 2]


def test_hypotheses_start_as_their_head():
    language, head = Language(0, words=3), [END + 2, END + 1]
    state = (31 * ((31 * 7 + START) % STATES) + head[0]) % STATES
    rests = [s for n in range(3) for s in itertools.product(language.words, repeat=n)]
    given = {"head": tf.constant([head]), "debts": tf.constant([-language.log_prob(7, head)])}
    (found,) = language.search([state], [len(rests)], [4], 0, 1.0, **given)
    assert found == language.ranked(7, [(*head, *rest) for rest in rests], 1.0)


def test_a_beam_of_one_is_greedy():
    language = Language(0, words=8)
    for state, (best,) in enumerate(language.search([*range(6)], [1] * 6, [60] * 6, 0, 1.0)):
        tokens = []
        while END not in tokens:
            choices = [END, *language.words] if len(tokens) < 60 else [END]
            tokens.append(max(choices, key=lambda t: language.log_prob(state, [*tokens, t])))
        assert best[0] == tuple(tokens[:-1])
