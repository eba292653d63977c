"""Every architecture in the table behaves as a Keras model of text."""

import subprocess
import sys
from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online import ConfigError, build_model
from seq2seq_online.keras_model import TranslationModel
from seq2seq_online.text.tokenizer import with_end
from seq2seq_online.training.batches import Batch
from seq2seq_online.training.devices import choose_strategy
from seq2seq_online.training.step import TrainingStep
from tests import toy

# Of unequal lengths, so that a mean for each replica is not the mean for each token.
PAIRS = [*toy.TRAIN[:4], ("File", "Archivo"), ("Open the file the file", "Abra el archivo ya")]
SOURCES, TARGETS = (list(side) for side in zip(*PAIRS, strict=True))
BATCH = tf.constant(SOURCES), tf.constant(TARGETS)


def batches(size=6):
    return tf.data.Dataset.from_tensor_slices(BATCH).batch(size)


@pytest.fixture
def trained(run_of, architecture):
    return TranslationModel.from_run(run_of(architecture))


def copy_of(model, **training):
    recipe = replace(model.recipe, training=replace(model.recipe.training, **training))
    copy = TranslationModel(recipe, model.languages, model._text.vocabularies)
    copy.set_weights(model.get_weights())
    return copy


def ids_of(model):
    return [with_end(*model.codec[side].tokenize(BATCH[side])) for side in (0, 1)]


def test_the_summary_counts_every_weight(trained):
    lines = []
    trained.summary(print_fn=lambda text, **_: lines.append(text), expand_nested=True)
    count = sum(weight.size for weight in trained.get_weights())
    assert f"Total params: {count:,}" in "".join(lines)
    assert "unbuilt" not in "".join(lines)


def test_a_clone_has_the_vocabulary_and_fresh_weights(trained):
    clone = keras.models.clone_model(trained)
    assert clone.get_config() == trained.get_config()
    assert (clone(BATCH) < trained(BATCH) - 10)[:4].numpy().all()  # the pairs that it was taught
    clone.set_weights(trained.get_weights())
    np.testing.assert_array_equal(clone(BATCH), trained(BATCH))


def test_it_translates_and_scores_as_its_export_does(trained, host):
    sources = [*(source for source, _ in toy.HELD_OUT[:3]), "", "Open <b>%s</b>. Close the file."]
    assert trained.translate(sources) == host.translate(*sources)
    scores = host("score", source=SOURCES, target=TARGETS)
    np.testing.assert_allclose(trained(BATCH), scores["log_prob"], rtol=1e-4, atol=1e-5)
    assert [n for _, n in trained.score(SOURCES, TARGETS)] == scores["tokens"].tolist()


def test_only_training_drops_out(trained):
    model = copy_of(trained, dropout=0.3)
    np.testing.assert_array_equal(model(BATCH), trained(BATCH))
    first, second = (model(BATCH, training=True).numpy() for _ in range(2))
    assert (first != second).all() and (first != model(BATCH).numpy()).all()


def test_a_mixed_policy_lowers_the_products_and_keeps_the_weights(trained):
    keras.mixed_precision.set_global_policy("mixed_bfloat16")
    try:
        mixed = copy_of(trained, dropout=0.0)
        lowered = mixed(BATCH)
    finally:
        keras.mixed_precision.set_global_policy("float32")
    assert 0 < np.abs(lowered - trained(BATCH)).max() < 0.05 * np.abs(trained(BATCH)).max()
    mixed.compile(keras.optimizers.SGD(0.02))
    losses = mixed.fit(batches(), epochs=4, verbose=0, shuffle=False).history["loss"]
    assert losses[-1] < losses[0]
    assert [weight.dtype for weight in mixed.weights] == [w.dtype for w in trained.weights]
    assert {weight.dtype for weight in mixed.trainable_weights} == {"float32"}


@pytest.mark.parametrize("strategy", ["one", "mirrored"])
def test_fit_takes_the_step_that_train_takes(trained, strategy):
    plain = {"dropout": 0.0, "optimizer": "sgd", "clip_norm": 0.0, "xla": False}
    plain |= {"loss_per": "token", "label_smoothing": 0.1}
    looped = copy_of(trained, **plain)
    step = TrainingStep(looped.network, looped.recipe.training, tf.distribute.get_strategy())
    loss = step(Batch(*(ids.numpy() for ids in ids_of(looped))), 0.5, 0)

    with choose_strategy(strategy).scope():
        fitted = copy_of(trained, **plain)
        fitted.compile(keras.optimizers.SGD(0.5))
    # The last batch of validation leaves one of two replicas without a pair.
    history = fitted.fit(batches(), validation_data=batches(5), verbose=0, shuffle=False).history
    assert history["loss"] == [pytest.approx(loss, rel=1e-4)]
    copied = fitted.plain_network().get_weights()
    for ours, theirs, before in zip(
        copied, looped.get_weights(), trained.get_weights(), strict=True
    ):
        if before.dtype == np.int64:  # ids, which nothing may change
            np.testing.assert_array_equal([ours, theirs], [before, before])
        else:
            assert np.linalg.norm(ours - theirs) < 1e-3 * np.linalg.norm(theirs - before)
    log_probs, tokens = np.transpose(looped.score(SOURCES, TARGETS))
    assert history["val_loss"] == [pytest.approx(-log_probs.sum() / tokens.sum(), rel=1e-3)]


def test_a_checkpoint_holds_the_vocabulary_the_weights_and_the_optimiser(trained, tmp_path):
    trained.compile("adam")
    saving = keras.callbacks.ModelCheckpoint(tmp_path / "m.keras", save_best_only=True)
    trained.fit(batches(3), validation_data=batches(), callbacks=[saving], verbose=0, shuffle=False)
    loaded = keras.models.load_model(tmp_path / "m.keras")
    np.testing.assert_array_equal(loaded(BATCH), trained(BATCH))
    assert (loaded.recipe, loaded.languages) == (trained.recipe, ("en", "es"))
    assert loaded.origin["step"] is None  # these are no longer the run's weights
    assert int(loaded.optimizer.iterations) == 2
    for ours, theirs in zip(loaded.optimizer.variables, trained.optimizer.variables, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_loss_and_metrics_of_keras_get_each_token_s_logits(run_of):
    model = TranslationModel.from_run(run_of("attention"))
    source, target = ids_of(model)
    right = (np.argmax(model.network.logits(source, target), axis=2) == target)[target > 0]
    log_probs, tokens = np.transpose(model.score(SOURCES, TARGETS))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile("adam", loss, metrics=["accuracy"])
    assert model.evaluate(batches(4), return_dict=True, verbose=0) == pytest.approx(
        {"loss": -log_probs.sum() / tokens.sum(), "accuracy": np.mean(right)}, rel=1e-4
    )


@pytest.mark.parametrize("wrong", [BATCH[0], (BATCH[0][0], BATCH[1][0]), (tf.zeros([2]),) * 2])
def test_anything_but_a_batch_of_pairs_is_refused_with_the_cure(run_of, wrong):
    with pytest.raises(ConfigError, match=r"\.batch"):
        TranslationModel.from_run(run_of("attention"))(wrong)


def test_keras_reads_the_file_in_a_process_that_has_only_imported_the_package(run_of, tmp_path):
    model = TranslationModel.from_run(run_of("attention"))
    model.save(tmp_path / "m.keras")
    program = (
        "import sys, seq2seq_online; assert 'keras' not in sys.modules; import keras; "
        "print(keras.models.load_model(sys.argv[1]).count_params())"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "m.keras"])
    assert int(printed) == model.count_params()


@pytest.mark.parametrize("unit", ["subwords", "words"])
def test_a_model_is_built_from_any_pairs_with_the_recipe_s_vocabulary(unit):
    settings = {"vocabulary.unit": unit, "vocabulary.joint": False, "training.subword_splits": 0}
    settings["model.tied_embeddings"] = False
    model = build_model("tiny", iter(toy.TRAIN), "en,es", settings=settings)
    source, target = (tokenizer.spellings.numpy().tolist() for tokenizer in model.codec[:2])
    assert b" file" in set(source) - set(target)
    assert b" archivo" in set(target) - set(source)
    assert np.isfinite(model(BATCH)).all()
