"""`load_model` and `export`. The manual's page, in test_manual.py, makes an export that learns."""

import json
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

import seq2seq_online
from seq2seq_online import ConfigError, ModelError, Translator, build_model, load_model
from seq2seq_online.artifact.folder import Export
from tests import toy

SOURCES, TARGETS = map(list, zip(*toy.HELD_OUT[:3], strict=True))


@pytest.fixture(scope="module")
def run(run_of):
    return run_of("attention")


def test_a_run_is_loaded_and_so_is_its_keras_file(run, tmp_path):
    model = load_model(run.folder)
    model.save(tmp_path / "m.keras")
    again = load_model(str(tmp_path / "m.keras"))
    assert all(map(np.array_equal, again.get_weights(), model.get_weights()))
    assert (again.languages, again.origin) == (("en", "es"), run.origin())


def test_what_is_no_trained_model_is_named(run, export, tmp_path):
    load_model(run.folder).save(tmp_path / "whole.keras")
    (tmp_path / "cut.keras").write_bytes((tmp_path / "whole.keras").read_bytes()[:5000])
    keras.Sequential([keras.Input([1]), keras.layers.Dense(1)]).save(tmp_path / "other.keras")
    for path, problem in [
        (tmp_path / "nowhere", "does not exist"),
        (tmp_path, "no run.json"),
        (export.parent, "Translator.load"),
        (tmp_path / "cut.keras", "not a whole .keras file"),
        (tmp_path / "other.keras", "holds a Sequential"),
    ]:
        with pytest.raises(ModelError, match=problem):
            load_model(path)
    with pytest.raises(ConfigError, match="Only a run folder"):
        load_model(tmp_path / "whole.keras", best=True)
    for wrong in (None, [], keras.Sequential()):
        with pytest.raises(ConfigError, match="model"):
            seq2seq_online.export(wrong, tmp_path / "out")


def test_a_mixed_precision_model_is_exported_from_within_a_strategy(run, tmp_path):
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
            model = load_model(run.folder)
            before = model.get_weights()
            memory = (pair for pair in [("Quit.", "Salga.")])
            version = seq2seq_online.export(
                model, str(tmp_path), read_only=True, memory=memory, settings={"max_bytes": 99}
            )
        assert keras.config.dtype_policy().name == model.dtype_policy.name == "mixed_bfloat16"
    finally:
        keras.config.set_dtype_policy("float32")
    assert all(map(np.array_equal, model.get_weights(), before))
    assert b"CPU:1" not in (version / "saved_model.pb").read_bytes()
    with Translator.load(version) as translator:
        assert translator.translate([*SOURCES, "Quit."]) == [*TARGETS, "Salga."]

    metadata = Export.find(tmp_path).metadata
    assert (version.name, metadata["limits"]["max_bytes"], metadata["learners"]) == ("1", 99, {})
    assert metadata["origin"] == run.origin()


def test_an_export_says_where_it_came_from_without_a_path(run, hosts):
    described = hosts("attention")("status", ping=[0])["metadata"][0].decode()
    origin = json.loads(described)["origin"]
    manifest = json.loads((run.folder / "run.json").read_text())
    newest = tf.train.latest_checkpoint(run.checkpoints)
    assert (origin["run"], origin["corpus_digest"]) == ("run-attention", manifest["corpus_digest"])
    assert (newest.endswith(f"-{origin['step']}"), "dev_bleu" in origin) == (True, True)
    assert str(run.folder.parent) not in described


def test_models_that_cannot_be_served_are_refused(run, tmp_path):
    other = build_model("tiny", toy.TRAIN[:20], ("en", "es"))
    with pytest.raises(ModelError, match="and model 2 have different vocabularies"):
        seq2seq_online.export([run.folder, other], tmp_path)
    other.set_weights([weight * np.nan for weight in other.get_weights()])
    with pytest.raises(ModelError, match="not finite"):
        seq2seq_online.export(other, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.exhaustive
def test_an_ensemble_of_a_run_and_a_keras_file_records_both(run, tmp_path):
    load_model(run.folder).save(tmp_path / "m.keras")
    version = seq2seq_online.export([run.folder, tmp_path / "m.keras"], tmp_path / "out")
    assert Export.find(version).metadata["origin"] == {"members": [run.origin()] * 2}
    with Translator.load(version) as translator:
        assert translator.translate(SOURCES) == TARGETS


def test_mistakes_are_found_without_tensorflow(run, tmp_path):
    program = """
import sys, seq2seq_online as s
for call in (s.load_model, lambda p: s.evaluate(sys.argv[1], p), lambda p: s.export(p, "out")):
    try:
        call("missing")
    except s.Error as error:
        print(type(error).__name__)
print("tensorflow" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program, run.folder], cwd=tmp_path)
    assert printed.split() == [b"ModelError", b"CorpusError", b"ModelError", b"False"]
