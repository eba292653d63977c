import keras
import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.models import build_model
from seq2seq_online.training.batches import Batch
from seq2seq_online.training.loop import choose_strategy
from seq2seq_online.training.step import TrainingStep
from tests import toy

PAIRS = Batch(
    np.array([[5, 6, 3], [7, 3, 0], [8, 8, 3]], np.int32),
    np.array([[9, 3, 0, 0], [4, 4, 6, 3], [5, 7, 3, 0]], np.int32),
)
# The second leaves one of two replicas with nothing to learn from.
BATCHES = [PAIRS.filled_to(4), Batch(PAIRS.source[:1], PAIRS.target[:1]).filled_to(4)]


def trained(strategy="one", **training):
    recipe, strategy = toy.recipe("attention", dropout=0, **training), choose_strategy(strategy)
    keras.utils.set_random_seed(0)
    with strategy.scope():
        model = build_model(recipe.model, 10, 10)
        step = TrainingStep(model, recipe.training, strategy)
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
    model, losses = build_model(toy.recipe("attention").model, 10, 10), []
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


def test_two_replicas_give_one_devices_weights(on_one_device):
    assert choose_strategy("mirrored").num_replicas_in_sync == 2
    assert_same(trained("mirrored", optimizer="sgd"), on_one_device)


def test_xla_gives_the_plain_graphs_weights(on_one_device):
    assert_same(trained(optimizer="sgd", xla=True), on_one_device)
