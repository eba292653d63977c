"""A Transformer with adapters against the equations, which merge them into its weights."""

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.config.settings import AdapterSettings
from seq2seq_online.models import products
from tests.models.test_models import SOURCES, TARGETS, by_steps, drawn, expected, padded

BATCH = padded(SOURCES, 1), padded(TARGETS, 1)
both = pytest.mark.parametrize("variant", ["marian", "t5"])


def adapted(variant):
    model, random = drawn(variant), np.random.default_rng(1)
    model.freeze_base(AdapterSettings(adapter_rank=3))
    for weight in model.trainable_weights:
        weight.assign(random.normal(0, 0.05, weight.shape))
    return model


def gradients(model):
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(model(BATCH))
    return tape.gradient(total, model.learnable_variables())


@both
@pytest.mark.parametrize("left_out", [{}, {"adapter_rank": 0}, {"bias_gain": 0.0}], ids=str)
def test_freezing_changes_no_result_and_leaves_only_new_weights_to_learn(variant, left_out):
    model = drawn(variant)
    before, base = model(BATCH), set(model.named_variables())
    model.freeze_base(AdapterSettings(**left_out))
    np.testing.assert_allclose(model(BATCH), before, atol=1e-5)
    learnt = gradients(model)
    assert learnt and not base & learnt.keys()
    assert all(gradient.numpy().any() for gradient in learnt.values())


def test_a_matrix_of_a_slow_width_is_stored_wider_with_the_same_results(monkeypatch):
    plain = adapted("marian")
    monkeypatch.setattr(products, "_SLOW_WIDTH", 6)
    wide = adapted("marian")
    assert wide.named_variables().keys() == plain.named_variables().keys()
    assert wide.count_params() > plain.count_params()
    np.testing.assert_allclose(by_steps(wide), expected(plain), atol=1e-4)
    for found, wanted in zip(gradients(wide).values(), gradients(plain).values(), strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-3)
    recurrent = drawn("refined")
    np.testing.assert_allclose(by_steps(recurrent), expected(recurrent), atol=1e-4)


@both
def test_forcing_and_stepping_equal_those_of_the_merged_weights(variant):
    model = adapted(variant)
    assert np.abs(expected(model) - expected(drawn(variant))).min() > 0.01
    np.testing.assert_allclose(model(BATCH), expected(model), atol=1e-4)
    np.testing.assert_allclose(by_steps(model), expected(model), atol=1e-4)


@both
def test_gradients_equal_finite_differences_of_the_equations(variant):
    model, random = adapted(variant), np.random.default_rng(2)
    weights = {name: v.numpy().astype(np.float64) for name, v in model.named_variables().items()}
    for name, gradient in gradients(model).items():
        direction = random.normal(size=gradient.shape)
        up, down = (
            expected(model, weights | {name: weights[name] + step * direction}).sum()
            for step in (1e-7, -1e-7)
        )
        slope = np.sum(gradient.numpy() * direction)
        assert slope == pytest.approx((up - down) / 2e-7, rel=1e-3), name


def test_a_step_does_the_same_to_a_model_whose_weights_are_scaled_otherwise():
    """Queries against keys, and values against their output, can be rescaled to no effect."""
    results = []
    for factor in 1, 50:
        model = drawn("t5")
        for name, weight in model.named_variables().items():
            role = name.split("_", 2)[-1].removesuffix("/kernel")
            scales = {
                "self_in": [1 / factor, factor, factor],
                "cross_query": [1 / factor],
                "cross_source": [factor, factor],
                "wide_in": [1, factor],
            } | dict.fromkeys(["self_out", "cross_out", "wide_out"], (1 / factor,))
            if role in scales:
                weight.assign(
                    weight * np.repeat(scales[role], weight.shape[1] // len(scales[role]))
                )
        model.freeze_base(AdapterSettings(bias_gain=0.0))
        before = model(BATCH)
        for name, gradient in gradients(model).items():
            model.learnable_variables()[name].assign_add(1e-3 * gradient)
        results.append([before, model(BATCH) - before])
    assert np.abs(results[0][1]).max() > 0.05
    np.testing.assert_allclose(*results, atol=1e-3)
