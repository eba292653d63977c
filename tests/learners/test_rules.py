"""Each gradient rule, through an export of each architecture, against its formula in NumPy."""

import numpy as np
import pytest

from seq2seq_online.learners import LEARNERS
from tests.learners.formulas import FORMULAS, MARGIN_FORMULAS

# Words repeat, so that an embedding's gradient has several slices for one row.
EDITS = [
    ("Open the file the file now.", "Abra el fichero el fichero ya."),
    ("Close the file.", "Cierre el fichero."),
]


def test_every_learner_has_a_formula_here():
    assert FORMULAS.keys() | MARGIN_FORMULAS.keys() == LEARNERS.keys()


@pytest.mark.parametrize("learner", FORMULAS)
@pytest.mark.parametrize(("clip_norm", "iterations"), [(0, 1), (0.5, 1), (1e4, 1), (0.5, 3)])
def test_updates_follow_the_formula(
    host, architecture, differentiate, learner, clip_norm, iterations
):
    rate = 0.05 if learner == "sgd" else 0.002  # steps well above float32's rounding
    weights = start = host.weights()
    memory = dict.fromkeys(weights, 0.0)
    for pair in EDITS:
        losses = []
        for _ in range(iterations):
            loss, gradients = differentiate(weights, pair)
            norm = np.sqrt(sum(np.sum(g**2) for g in gradients.values()))
            scale = min(1, clip_norm / norm) if clip_norm else 1
            losses.append(loss)
            weights = dict(weights)
            for name, gradient in gradients.items():
                change, state = FORMULAS[learner](scale * gradient, memory[name], rate)
                if architecture == "lstm" and name.endswith("embedding/table"):
                    # Of a table that is only looked up, a rule sees just the sentence's rows.
                    seen = gradient.any(axis=1, keepdims=True)
                    change, state = change * seen, np.where(seen, state, memory[name])
                memory[name] = state
                weights[name] = (weights[name] + change).astype(np.float32)
        reply = host.update(
            *pair, learner, learning_rate=rate, clip_norm=clip_norm, iterations=iterations
        )
        assert reply["loss"][0] == pytest.approx(losses[0], rel=1e-4)

    for name, value in host.weights().items():
        moved = np.linalg.norm(weights[name] - start[name])
        assert np.linalg.norm(value - weights[name]) < 0.01 * moved, name


def test_the_sentences_of_a_segment_are_learnt_in_one_step(host, differentiate):
    start = host.weights()
    (first, one), (second, other) = (differentiate(start, pair) for pair in EDITS)
    source, target = ("\n58\n".join(side) for side in zip(*EDITS, strict=True))
    reply = host.update(source, target, "sgd", learning_rate=0.05)
    assert reply["loss"][0] == pytest.approx(first + second, rel=1e-4)
    for name, value in host.weights().items():
        change = -0.05 * (one[name] + other[name])
        assert np.linalg.norm(value - start[name] - change) < 0.01 * np.linalg.norm(change), name


def test_a_segment_without_letters_is_counted_but_teaches_nothing(host):
    before, reply = host.weights(), host.update("58 %s", "58 %s")
    assert (reply["loss"][0], reply["step"][0]) == (0, 1)
    np.testing.assert_equal(host.weights(), before)


def test_update_is_the_default_learner_with_its_settings(host):
    by_default = host.update(*EDITS[0]), host.everything()
    host.restore()
    np.testing.assert_equal(
        (host.update(*EDITS[0], "memory", **vars(LEARNERS["memory"])), host.everything()),
        by_default,
    )
