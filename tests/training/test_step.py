import dataclasses

import keras
import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.models import build_network
from seq2seq_online.training.batches import Batch
from seq2seq_online.training.devices import choose_strategy
from seq2seq_online.training.optimizers import OPTIMIZERS, relative
from seq2seq_online.training.step import TrainingStep
from tests import toy

PAIRS = Batch(
    np.array([[5, 6, 3], [7, 3, 0], [8, 8, 3]], np.int32),
    np.array([[9, 3, 0, 0], [4, 4, 6, 3], [5, 7, 3, 0]], np.int32),
)
# The second leaves one of two replicas with nothing to learn from.
BATCHES = [PAIRS.filled_to(4), Batch(PAIRS.source[:1], PAIRS.target[:1]).filled_to(4)]


def trained(strategy="one", **training):
    recipe = toy.recipe("attention", dropout=0, **training)
    return after_batches(stepper(recipe.model, recipe.training, choose_strategy(strategy)))


def stepper(model, training, strategy):
    keras.utils.set_random_seed(0)
    with strategy.scope():
        return TrainingStep(build_network(model, 10, 10), training, strategy)


def after_batches(step):
    losses = [step(batch, 0.01, index) for index, batch in enumerate(BATCHES)]
    return losses, [weight.numpy() for weight in step.weights.values()]


@pytest.fixture(scope="module")
def on_one_device():
    return trained(optimizer="sgd")


def assert_same(actual, wanted, tolerance=1e-5):
    np.testing.assert_allclose(actual[0], wanted[0], atol=1e-5)
    for left, right in zip(actual[1], wanted[1], strict=True):
        np.testing.assert_allclose(left, right, atol=tolerance)


def by_keras(optimizer):
    keras.utils.set_random_seed(0)
    model, losses = build_network(toy.recipe("attention").model, 10, 10), []
    for batch in BATCHES:
        with tf.GradientTape() as tape:
            loss = -tf.reduce_sum(model(tuple(map(tf.constant, batch)))) / batch.target_tokens
        gradients = map(tf.convert_to_tensor, tape.gradient(loss, model.weights))
        optimizer.apply(list(gradients), model.weights)
        losses.append(float(loss))
    return losses, [weight.numpy() for weight in model.weights]


def test_sgd_equals_keras(on_one_device):
    assert_same(on_one_device, by_keras(keras.optimizers.SGD(0.01, global_clipnorm=1)))


def test_adam_equals_keras():
    adam = keras.optimizers.Adam(0.01, beta_2=0.98, epsilon=1e-8, global_clipnorm=1)
    # Adam moves a weight by about 0.01 even where its gradient is only rounding noise.
    assert_same(trained(optimizer="adam"), by_keras(adam), tolerance=5e-4)


def test_a_relative_step_is_a_share_of_each_column_s_size():
    matrix, bias = [[30.0, 0.03, 0.0], [-30.0, 0.03, 0.0]], [-1e4, 0.0]
    for values, sizes in [(matrix, [30, 0.03, 0.001]), (bias, 1)]:
        weight = tf.Variable(values)
        slots = [tf.Variable(tf.zeros_like(weight)) for _ in range(2)]
        # Adam's first step is the rate itself.
        relative(OPTIMIZERS["adam"], xla=False).apply(weight, slots, tf.ones_like(weight), 0.5, 1.0)
        np.testing.assert_allclose(weight, np.subtract(values, np.multiply(0.5, sizes)), rtol=1e-5)


def test_two_replicas_give_one_devices_weights(on_one_device):
    assert choose_strategy("mirrored").num_replicas_in_sync == 2
    assert_same(trained("mirrored", optimizer="sgd"), on_one_device)


def test_xla_gives_the_plain_graphs_weights(on_one_device):
    assert_same(trained(optimizer="sgd", xla=True), on_one_device)


def test_accumulation_gives_the_whole_batchs_weights(on_one_device):
    assert_same(trained(optimizer="sgd", accumulation=2), on_one_device)


def test_mixed_precision_is_near_full_precision_but_not_it(on_one_device):
    losses, weights = trained(optimizer="sgd", mixed_precision=True)
    assert 1e-5 < np.abs(np.subtract(losses, on_one_device[0])).max() < 0.05
    for ours, theirs in zip(weights, on_one_device[1], strict=True):
        assert ours.dtype == np.float32
        np.testing.assert_allclose(ours, theirs, atol=5e-4)


def test_each_replica_has_its_own_dropout():
    recipe = toy.recipe("lstm", dropout=0.5)
    model = dataclasses.replace(recipe.model, layers=1)
    step = stepper(model, recipe.training, choose_strategy("mirrored"))
    on_first = Batch(PAIRS.source[:1], PAIRS.target[:1]).filled_to(2)
    on_second = Batch(*(ids[::-1] for ids in on_first))
    first, second, again = (step(batch, 0.0, 0) for batch in (on_first, on_second, on_first))
    assert first == again != pytest.approx(second, abs=1e-4)


def test_a_model_spread_over_devices_learns_as_the_plain_one_does():
    recipe = toy.recipe("lstm", optimizer="sgd", loss_per="sentence", clip_norm=0)
    layouts = recipe.model, dataclasses.replace(recipe.model, model_parallel=True, softmax_shards=2)
    plain, spread = (stepper(m, recipe.training, tf.distribute.get_strategy()) for m in layouts)
    for name, device in {"output_0": 0, "output_1": 1}.items():
        assert spread.weights[f"lstm/{name}"].device.endswith(f"CPU:{device}")
    for depth in (0, 1):
        assert spread.weights[f"decoder_{depth}_recurrent/kernel"].device.endswith(f"CPU:{depth}")

    def joined():
        weights = {name: weight.numpy() for name, weight in spread.weights.items()}
        weights["lstm/output"] = np.hstack([weights["lstm/output_0"], weights["lstm/output_1"]])
        return [weights[name] for name in plain.weights]

    for weight, value in zip(plain.weights.values(), joined(), strict=True):
        weight.assign(value)
    assert_same((after_batches(spread)[0], joined()), after_batches(plain))


def test_a_loss_per_sentence_divides_the_gradient_by_the_sentences():
    recipe = toy.recipe("lstm", optimizer="sgd", loss_per="sentence", clip_norm=0, dropout=0)
    model = build_network(dataclasses.replace(recipe.model, layers=1), 10, 10)
    with tf.GradientTape() as tape:
        total = -tf.reduce_sum(model(tuple(map(tf.constant, PAIRS))))
    wanted = model.output_bias - 0.7 * tape.gradient(total, model.output_bias) / 3
    training = dataclasses.replace(recipe.training, label_smoothing=0.0)
    loss = TrainingStep(model, training, choose_strategy("one"))(BATCHES[0], 0.7, 0)
    np.testing.assert_allclose(model.output_bias.numpy(), wanted, atol=1e-6)
    assert loss == pytest.approx(float(total) / PAIRS.target_tokens)


def test_adadelta_equals_zeilers_equations():
    weight, *slots = (tf.Variable(tf.zeros([5])) for _ in range(3))
    wanted = squares = moves = np.zeros(5)
    for step, gradient in enumerate(np.random.default_rng(0).normal(size=(6, 5)), 1):
        OPTIMIZERS["adadelta"].apply(weight, slots, np.float32(gradient), 1.0, step)
        squares = 0.95 * squares + 0.05 * gradient**2
        move = -np.sqrt(moves + 1e-6) / np.sqrt(squares + 1e-6) * gradient
        wanted, moves = wanted + move, 0.95 * moves + 0.05 * move**2
    np.testing.assert_allclose(weight.numpy(), wanted, atol=1e-7)
