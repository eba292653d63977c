"""Each margin rule against its formula in NumPy: on a linear model, and through the exports."""

from contextlib import nullcontext

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.learners import load_rule
from seq2seq_online.learners.margin import Rounds, Vector
from tests.learners.formulas import MARGIN_FORMULAS

SOURCE, EDIT, HYPOTHESIS = "Open the file.", "Abra el fichero.", "Abra el archivo."


def learn_linear(learner, start, x, **settings):
    """A classifier whose right answer is +1, so that ℓ = margin − w·x: the hinge loss."""
    weights = [tf.Variable(part) for part in np.split(start, [2])]
    settings = {name: tf.constant(value) for name, value in settings.items()}
    Rounds(load_rule(learner), Vector(weights))(
        lambda shift: (-tf.reduce_sum((start + shift) * x), tf.constant(0.0), -tf.constant(x)),
        lambda finite: nullcontext(),
        **settings,
    )
    return np.concatenate(weights)


@pytest.mark.parametrize("learner", ["pa", "pa1", "pa2"])
@pytest.mark.parametrize("iterations", [1, 4])
def test_on_a_linear_model_pa_is_the_closed_form_of_crammer_et_al(learner, iterations):
    random = np.random.default_rng(0)
    for _ in range(12):
        w, x = random.normal(size=(2, 5)).astype(np.float32)
        c, hinge = float(random.uniform(0.02, 1)), max(0, 1 - w @ x)
        tau = {
            "pa": hinge / (x @ x),
            "pa1": min(c, hinge / (x @ x)),
            "pa2": hinge / (x @ x + 1 / (2 * c)),
        }[learner]
        own = {} if learner == "pa" else {"aggressiveness": c}
        learnt = learn_linear(learner, w, x, margin=1.0, iterations=iterations, **own)
        np.testing.assert_allclose(learnt, w + tau * x, atol=1e-5)


def flat(weights):
    return np.concatenate([weights[name].ravel() for name in sorted(weights)])


@pytest.mark.parametrize("learner", MARGIN_FORMULAS)
@pytest.mark.parametrize("iterations", [1, 3])
def test_updates_follow_the_formula(host, differentiate, learner, iterations):
    own = {"margin": 0.5, "iterations": iterations} | {
        "pa": {},
        "pa1": {"aggressiveness": 0.002},
        "pa2": {"aggressiveness": 0.002},
        "pas": {"aggressiveness": 0.02, "learning_rate": 0.2},
    }[learner]
    start = host.weights()

    def ranking_loss(theta):
        names = sorted(start)
        parts = np.split(theta, np.cumsum([start[name].size for name in names])[:-1])
        weights = {n: p.reshape(start[n].shape) for n, p in zip(names, parts, strict=True)}
        (y, dy), (h, dh) = (differentiate(weights, (SOURCE, text)) for text in (EDIT, HYPOTHESIS))
        return y - h + own["margin"], flat(dy) - flat(dh)

    wanted = MARGIN_FORMULAS[learner](flat(start), ranking_loss, own)
    reply = host.update(SOURCE, EDIT, learner, hypothesis=HYPOTHESIS, **own)
    assert reply["loss"][0] == pytest.approx(differentiate(start, (SOURCE, EDIT))[0], rel=1e-4)
    moved = np.linalg.norm(wanted - flat(start))
    assert np.linalg.norm(flat(host.weights()) - wanted) < 0.01 * moved


@pytest.mark.parametrize("learner", MARGIN_FORMULAS)
def test_more_iterations_never_leave_more_loss(host, learner):
    own = {"pa": {}, "pas": {"learning_rate": 0.02}}.get(learner, {"aggressiveness": 10.0})
    far = "Cierre su mesa verde, por favor."
    leads = []
    for iterations in [1, 2, 3, 10]:
        host.restore()
        host.update(SOURCE, far, learner, hypothesis=HYPOTHESIS, iterations=iterations, **own)
        scores = host("score", source=[SOURCE] * 2, target=[HYPOTHESIS, far])["log_prob"]
        leads.append(scores[0] - scores[1])
    assert (np.diff(leads) < 1e-3).all(), leads


def test_an_empty_hypothesis_is_the_models_own(host):
    assert host.translate(SOURCE) == [HYPOTHESIS]
    host.update(SOURCE, EDIT, "pa", hypothesis=HYPOTHESIS)
    given = host.weights()
    host.restore()
    host.update(SOURCE, EDIT, "pa", hypothesis="")
    np.testing.assert_equal(host.weights(), given)


@pytest.mark.parametrize("learner", MARGIN_FORMULAS)
def test_it_is_passive_when_the_post_edit_is_the_hypothesis_or_already_wins(host, learner):
    before = host.weights()
    host.update(SOURCE, EDIT, learner, hypothesis=EDIT, margin=1.0, iterations=3)
    reply = host.update(SOURCE, HYPOTHESIS, learner, hypothesis=EDIT, margin=0.0, iterations=3)
    assert reply["step"][0] == 2
    np.testing.assert_equal(host.weights(), before)


def test_with_a_margin_pa_makes_the_post_edit_win(host):
    def lead():
        scores = host("score", source=[SOURCE] * 2, target=["Abra el informe.", HYPOTHESIS])
        return scores["log_prob"][0] - scores["log_prob"][1]

    assert lead() < -1
    # One update's rounds need not converge. Each new update is a step of Newton's method.
    for _ in range(10):
        host.update(SOURCE, "Abra el informe.", "pa", hypothesis=HYPOTHESIS, margin=1.0)
    assert lead() > 0.99
