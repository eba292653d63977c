"""Every architecture against its equations, and the fast path against two other gradients."""

import dataclasses
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.config.settings import (
    ARCHITECTURES,
    AttentionSettings,
    LstmSettings,
    TransformerSettings,
)
from seq2seq_online.decoding.ensemble import Ensemble
from seq2seq_online.models import MODELS, build_network, products
from seq2seq_online.models.layers import Dropout
from seq2seq_online.models.recurrent import attention, lstm
from seq2seq_online.models.softmax import cross_entropy
from seq2seq_online.text.subwords import END
from tests import equations
from tests.stepping import searched, stepped

SIZE = 13
_ATTENTION = {"architecture": "attention", "embedding": 4, "encoder": 3, "decoder": 5}
_REFINED = dict.fromkeys(["tied_embeddings", "conditional", "mean_start", "layer_norm"], True)
_TRANSFORMER = {"architecture": "transformer", "embedding": 6, "heads": 2, "feed_forward": 5}
VARIANTS = {
    "bahdanau": AttentionSettings(**_ATTENTION, alignment=6, maxout=7, paper_init=True),
    "refined": AttentionSettings(**_ATTENTION, alignment=6, maxout=4, **_REFINED),
    "sutskever": LstmSettings(architecture="lstm", embedding=4, layers=3, cells=5),
    "spread": LstmSettings(
        architecture="lstm",
        embedding=4,
        layers=2,
        cells=5,
        skip_connections=True,
        model_parallel=True,
        softmax_shards=3,
    ),
    "forwards": LstmSettings(
        architecture="lstm",
        embedding=5,
        layers=1,
        cells=5,
        reverse_source=False,
        tied_embeddings=True,
    ),
    "marian": TransformerSettings(
        **_TRANSFORMER,
        encoder_layers=1,
        decoder_layers=2,
        head_width=3,
        tied_embeddings=True,
        activation="swish",
        positions="marian_sines",
        aligning_layer=1,
        aligning_head=1,
    ),
    "t5": TransformerSettings(
        **_TRANSFORMER,
        **dict.fromkeys(["gated", "pre_norm", "rms_norm"], True),
        **dict.fromkeys(["biases", "scaled"], False),
        encoder_layers=2,
        decoder_layers=1,
        head_width=4,
        activation="gelu_tanh",
        positions="relative",
        relative_buckets=4,
        relative_reach=5,
    ),
}
SOURCES = [[4, 9, 9, 12, 5, END], [END], [7, 6, END]]
TARGETS = [[8, END], [5, 5, 11, 4, END], [END]]


def padded(rows, extra=0):
    width = max(map(len, rows)) + extra
    return tf.constant([row + [0] * (width - len(row)) for row in rows])


@pytest.fixture(params=VARIANTS)
def model(request):
    return drawn(request.param)


def drawn(variant):
    model = build_network(VARIANTS[variant], SIZE, SIZE)
    random = np.random.default_rng(0)
    for weight in model.weights:  # biases and gains too, or a missing one would go unseen
        weight.assign(random.normal(0, 0.5, weight.shape))
    return model


def expected(model, weights=None):
    weights = weights or model.named_variables()
    pairs = zip(SOURCES, TARGETS, strict=True)
    return np.array([equations.log_prob(model.settings, weights, *pair) for pair in pairs])


def gradients(model):
    variables = model.named_variables()
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(model((padded(SOURCES, 2), padded(TARGETS, 1))))
    return tf.nest.map_structure(tf.convert_to_tensor, tape.gradient(total, variables))


def test_every_architecture_is_covered():
    assert (
        {settings.architecture for settings in VARIANTS.values()} == {*MODELS} == {*ARCHITECTURES}
    )


def test_every_weight_has_its_own_name(model):
    assert len(model.named_variables()) == len(model.weights)


@pytest.mark.parametrize("padding", [0, 3])
def test_teacher_forcing_equals_the_equations_whatever_the_padding(model, padding):
    log_probs = model((padded(SOURCES, padding), padded(TARGETS, padding)))
    np.testing.assert_allclose(log_probs, expected(model), atol=1e-4)


@pytest.mark.parametrize("variant", ["marian", "t5"])
def test_no_pairs_give_no_scores(variant):
    model, nothing = drawn(variant), tf.zeros([0, 2], tf.int32)
    spec = tf.TensorSpec([None, None], tf.int32)
    score = tf.function(model.token_losses, input_signature=[spec, spec], autograph=False)
    assert score(nothing, nothing).shape == (0, 2)


def total(log_probs, target):
    return tf.reduce_sum(tf.where(target > 0, tf.gather(log_probs, target, batch_dims=2), 0), 1)


def by_steps(model, at_once=0):
    return total(stepped(model, padded(SOURCES, 2), padded(TARGETS), at_once), padded(TARGETS))


@pytest.mark.parametrize("at_once", [0, 1, 3])
def test_stepping_equals_the_equations_after_any_number_of_tokens_at_once(model, at_once):
    np.testing.assert_allclose(by_steps(model, at_once), expected(model), atol=1e-4)


def test_reading_along_a_target_equals_the_equations(model):
    source, target = padded(SOURCES, 2), padded(TARGETS, 1)
    log_probs, reading = model.predict_along(source, target)[0], model.read_along(source, target)
    np.testing.assert_allclose(total(log_probs, target), expected(model), atol=1e-4)
    surprise = tf.reduce_sum(tf.where(target > 0, reading.surprise, 0), axis=1)
    np.testing.assert_allclose(-surprise, expected(model), atol=1e-4)
    assert (reading.guess.numpy() == np.argmax(log_probs, axis=2))[target > 0].all()


@pytest.mark.parametrize(
    ("variant", "gathers"), [("refined", True), ("refined", False), ("marian", True), ("t5", True)]
)
def test_a_long_search_equals_the_equations_as_its_sentences_drop_out(variant, gathers):
    model = drawn(variant)
    if not gathers:  # as an architecture of a user's own may not
        model.context_of = lambda *_: None
    found = searched(model, padded(SOURCES), width=3, caps=[11, 20, 9], min_length=9)
    weights = model.named_variables()
    for source, results, log_probs in zip(SOURCES, found.ids.numpy(), found.log_probs, strict=True):
        targets = [[*ids[ids > 0], END] for ids in results]
        wanted = [equations.log_prob(model.settings, weights, source, ids) for ids in targets]
        np.testing.assert_allclose(log_probs, wanted, atol=1e-3)


def test_gradients_equal_finite_differences_of_the_equations(model):
    weights = {name: v.numpy().astype(np.float64) for name, v in model.named_variables().items()}
    random = np.random.default_rng(1)
    for name, gradient in gradients(model).items():
        direction = random.normal(size=gradient.shape)
        up, down = (
            expected(model, weights | {name: weights[name] + step * direction}).sum()
            for step in (1e-6, -1e-6)
        )
        slope = np.sum(gradient.numpy() * direction)
        assert slope == pytest.approx((up - down) / 2e-6, rel=1e-3, abs=1e-4), name


def test_the_fast_path_equals_plain_autodiff(model, monkeypatch):
    fast = tf.function(gradients, autograph=False)(model)

    def unrolled(step, weights, state, inputs, length):
        results = []
        for x in tf.unstack(inputs):
            state, outputs = step(weights, state, x)
            results.append((state, outputs))
        return tf.nest.map_structure(lambda *steps: tf.stack(steps), *results)

    def product(self, x):
        if self.value.shape.rank == 3:
            return tf.einsum("bi,bio->bo", x, self.value)
        return tf.matmul(x, self.value, transpose_b=self.transposed)

    monkeypatch.setattr(products.Matrix, "__call__", product)
    for module in (attention, lstm):
        monkeypatch.setattr(module, "scan", unrolled)
    for name, plain in gradients(model).items():
        np.testing.assert_allclose(fast[name], plain, rtol=1e-4, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize("xla", [False, True])
def test_cross_entropy_and_its_gradient_equal_the_formula(xla, smoothing):
    logits = np.random.default_rng(0).normal(size=(4, 7)).astype(np.float32) * 5 + 100
    labels, upstream = np.array([0, 6, 2, 2], np.int32), np.float32([1, 0, -2, 0.5])

    @tf.function(jit_compile=xla, autograph=False)
    def differentiate(logits):
        with tf.GradientTape() as tape:
            tape.watch(logits)
            losses = cross_entropy(logits, labels, smoothing)
        return losses, tape.gradient(losses, logits, tf.constant(upstream))

    losses, gradient = differentiate(tf.constant(logits))
    weights = np.exp(logits.astype(np.float64))
    probabilities = weights / weights.sum(axis=1, keepdims=True)
    wanted = (1 - smoothing) * np.eye(7)[labels] + smoothing / 7
    np.testing.assert_allclose(losses, -(wanted * np.log(probabilities)).sum(axis=1), atol=1e-4)
    np.testing.assert_allclose(gradient, (probabilities - wanted) * upstream[:, None], atol=1e-4)


@pytest.mark.parametrize("outputs", [5, 32, 41])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_matrix_in_panels_is_the_same_map(outputs, transposed):
    generator = np.random.default_rng(0)
    x, w = (generator.normal(size=shape).astype(np.float32) for shape in [(3, 6), (6, outputs)])

    @tf.function(jit_compile=True, autograph=False)
    def apply(x, w):
        return products.Matrix(w, transposed).for_search()(x)

    np.testing.assert_allclose(apply(x, w.T if transposed else w), x @ w, atol=1e-5)


def test_label_smoothing_mixes_in_the_uniform_distribution(model):
    source = padded(SOURCES[:1])
    log_probs = stepped(model, source, tf.constant([[END]]))[0, 0].numpy()
    loss = model.token_losses(source, tf.constant([[END]]), smoothing=0.2)
    assert float(loss[0, 0]) == pytest.approx(-0.8 * log_probs[END] - 0.2 * log_probs.mean(), 1e-5)


@pytest.mark.parametrize("variant", ["bahdanau", "refined", "marian", "t5"])
def test_alignments_equal_the_equations(variant):
    model = drawn(variant)
    found = model.alignments(padded(SOURCES, 1), padded(TARGETS, 1)).numpy()
    for weights, source, target in zip(found, SOURCES, TARGETS, strict=True):
        wanted = equations.alignments(model.settings, model.named_variables(), source, target)
        np.testing.assert_allclose(weights[: len(target), : len(source)], wanted, atol=1e-5)


def test_an_ensemble_gives_each_token_its_members_mean_probability():
    members = [drawn("refined"), drawn("sutskever"), drawn("marian")]

    def token_probabilities(member, source, target):
        sums = [
            equations.log_prob(member.settings, member.named_variables(), source, target[:end])
            for end in range(1, len(target) + 1)
        ]
        return np.exp(np.diff(sums, prepend=0))

    wanted = [
        np.log(np.mean([token_probabilities(member, *pair) for member in members], 0)).sum()
        for pair in zip(SOURCES, TARGETS, strict=True)
    ]
    ensemble = Ensemble(members)
    np.testing.assert_allclose(by_steps(ensemble, at_once=2), wanted, atol=1e-4)
    forced = ensemble.call((padded(SOURCES), padded(TARGETS, 2)))
    np.testing.assert_allclose(forced, wanted, atol=1e-4)


def test_the_count_at_another_vocabulary_is_that_of_such_a_model(model):
    sizes = (20, 20) if model.tied else (30, 20)
    assert model.count_params_with(*sizes) == build_network(model.settings, *sizes).count_params()


def test_the_published_first_weights():
    widths = dict.fromkeys(["embedding", "encoder", "decoder", "alignment", "maxout"], 40)
    weights = build_network(dataclasses.replace(VARIANTS["bahdanau"], **widths), 50, 50).weights
    for name, weight in ((weight.path, weight.numpy()) for weight in weights):
        if weight.ndim == 1:
            assert not weight.any(), name
        elif "_gates" in name or "_candidate" in name:
            np.testing.assert_allclose(weight[:, :40].T @ weight[:, :40], np.eye(40), atol=1e-5)
        else:
            deviation = 0.001 if name.startswith(("query", "keys")) else 0.01
            assert weight.std() == pytest.approx(deviation, rel=0.15), name


def test_dropout_keeps_the_mean_and_follows_its_seed():
    ones = tf.ones([200, 200])
    dropout, again, other = (Dropout(0.25, tf.constant([1, n], tf.int64)) for n in (2, 2, 3))
    mask = dropout(ones).numpy()
    assert (np.mean(mask == 0), mask.mean()) == pytest.approx((0.25, 1), abs=0.01)
    assert (mask == again(ones).numpy()).all()
    for different in (dropout(ones), other(ones)):
        assert np.mean((mask == 0) & (different.numpy() == 0)) == pytest.approx(0.25**2, abs=0.01)


def test_a_spread_model_has_its_products_on_both_devices_forwards_and_backwards():
    def products_by_device(function):
        graph = tf.function(function, autograph=False).get_concrete_function().graph
        return Counter(op.device[-5:] for op in graph.get_operations() if "MatMul" in op.type)

    model = drawn("spread")
    forwards = products_by_device(lambda: model((padded(SOURCES, 2), padded(TARGETS, 1))))
    both = products_by_device(lambda: gradients(model))
    assert both.keys() == forwards.keys() == {"CPU:0", "CPU:1"}
    assert all(both[device] >= 3 * count for device, count in forwards.items())
