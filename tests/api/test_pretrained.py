"""From a pretrained model's files to a Keras model, and to an export."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import seq2seq_online
from seq2seq_online import ConfigError, ModelError, Translator, cli
from seq2seq_online.artifact.folder import Export
from seq2seq_online.exporting import saved_model
from tests import toy
from tests.pretrained import made_up

PAIRS = toy.TRAIN[:4]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return made_up.write_t5(tmp_path_factory.mktemp("pretrained") / "little-t5")


@pytest.fixture(scope="module")
def model(source):
    return seq2seq_online.load_pretrained(source, "en,es")


@pytest.mark.exhaustive
def test_the_verb_exports_the_model_with_a_memory_and_the_learners_named(source, tmp_path):
    toy.write_aligned(tmp_path / "memory", PAIRS[:1])
    flags = f"--pretrained={source} --languages=en,es --export_dir={tmp_path}/es --learners=sgd"
    assert cli.run(["export", *flags.split(), f"--memory={tmp_path}/memory"]) == 0

    metadata = Export.find(tmp_path / "es").metadata
    assert set(metadata["learners"]) == {"memory", "sgd"}
    assert metadata["origin"]["pretrained"]["name"] == "little-t5"
    with pytest.raises(ConfigError, match=r"without pa\. .* again with --learners=pa\."):
        Translator.load(tmp_path / "es", learner="pa")
    with Translator.load(tmp_path / "es", learner="sgd") as translator:
        assert translator.translate([PAIRS[0].source]) == [PAIRS[0].target]


def test_the_export_scores_as_the_keras_model_does(source, model, tmp_path):
    languages = made_up.LANGUAGES
    seq2seq_online.export(
        pretrained=source, languages=languages, export_dir=tmp_path, read_only=True
    )
    with Translator.load(tmp_path) as translator:
        scores = translator.score(*zip(*PAIRS, strict=True))
    np.testing.assert_allclose(scores, model.score(*zip(*PAIRS, strict=True)), rtol=1e-4)


def test_a_failed_export_leaves_no_folder(model, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(tf.saved_model, "save", fail)
    monkeypatch.setattr(saved_model, "reading_signatures", lambda *_: {})  # slow to trace
    monkeypatch.setattr(saved_model, "keep_when_saved_again", lambda *_: None)
    with pytest.raises(ModelError, match="No space left"):
        seq2seq_online.export(model, tmp_path / "models/es", read_only=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.exhaustive
def test_it_fits_and_is_saved_with_its_origin(model, tmp_path):
    model.save(tmp_path / "start.keras")
    fitted = keras.saving.load_model(tmp_path / "start.keras")
    fitted.compile(keras.optimizers.Adam(0.01))
    batches = tf.data.Dataset.from_tensors(tuple(map(list, zip(*PAIRS, strict=True))))
    losses = fitted.fit(batches, epochs=4, verbose=0).history["loss"]
    assert losses[-1] < losses[0]

    fitted.save(tmp_path / "fitted.keras")
    loaded = seq2seq_online.load_model(tmp_path / "fitted.keras")
    assert loaded.origin == {"pretrained": model.origin["pretrained"], "fitted": True}
    np.testing.assert_array_equal(loaded.network.stand_ins, model.network.stand_ins)
