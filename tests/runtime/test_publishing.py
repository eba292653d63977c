import json
import shutil

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from seq2seq_online import ConfigError, ModelError, StateError, Translator
from seq2seq_online.artifact.folder import versions
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from tests import toy
from tests.host import Host

pytestmark = pytest.mark.usefixtures("graph", "snapshots_every")

A, B, C = toy.HELD_OUT[:3]
REAL_LOAD = tf.saved_model.load


def publish(models, state, **how):
    with Translator.load(models, state) as translator:
        translator.learn(*A, id="a")
        translator.learn(*B, id="b")
        return translator.publish(models, **how)


@pytest.mark.parametrize("folder", ["same", "new", None])
def test_a_published_version_learns_on_and_applies_nothing_twice(
    models, state, tmp_path, graph, updates, folder
):
    wanted = graph.after(A, B, C)
    assert publish(models, state) == models / "2"
    shutil.rmtree(state / "snapshots")
    updates.clear()
    state_dir = {"same": state, "new": tmp_path / "new", None: None}[folder]
    with Translator.load(models / "2", state_dir) as translator:
        assert translator.learn(*C).step == 3
        assert updates == [C.source] and graph.holds(wanted)


def test_an_edit_is_undone_after_its_base_has_been_cleared_away(models, state, graph):
    wanted = graph.after(B)
    publish(models, state)
    shutil.rmtree(models / "1")
    with Translator.load(models, state) as translator:
        translator.undo("a")
    with Translator.load(models, state):  # though this version still holds the edit
        assert graph.holds(wanted)


def test_without_any_copy_of_the_base_undo_is_refused_and_loses_nothing(models, state, graph):
    wanted = graph.after(A, B)
    publish(models, state)
    shutil.rmtree(models / "1")
    shutil.rmtree(state / "snapshots")
    with Translator.load(models, state) as translator:
        with pytest.raises(StateError, match="Put that version back"):
            translator.undo("a")
        assert translator.status().step == len(translator.history()) == 2 and graph.holds(wanted)


def test_a_version_appears_only_when_it_is_complete(models, monkeypatch):
    seen, save = [], InProcessModel.save

    def fail_at_first(model, folder):
        save(model, folder)
        seen.append(sorted(versions(models)))
        if len(seen) == 1:
            raise OSError("No space left on device")

    monkeypatch.setattr(InProcessModel, "save", fail_at_first)
    with Translator.load(models) as translator:
        with pytest.raises(ModelError, match="No space left"):
            translator.publish(models)
        with pytest.raises(ConfigError, match="the one above the versions"):
            translator.publish(models / "1")
        translator.publish(models)
    assert seen == [[1], [1]]
    assert sorted(path.name for path in models.iterdir()) == ["1", "2"]


def test_a_read_only_version_keeps_the_edits_but_no_update_signature(
    models, state, graph, monkeypatch
):
    def signatures(version):
        model = SavedModel.FromString((version / "saved_model.pb").read_bytes())
        return set(model.meta_graphs[0].signature_def)

    kept = {name for name in signatures(models / "1") if not name.startswith("update")}
    wanted = graph.after(A, B)
    version = publish(models, state, read_only=True)
    monkeypatch.setattr(tf.saved_model, "load", REAL_LOAD)
    reader = Host(version)
    assert signatures(version) == kept
    assert set(reader.loaded.signatures) == kept - {"__saved_model_init_op"}
    assert all(map(np.array_equal, reader.everything(), wanted))
    said = json.loads(reader("status", ping=[0])["metadata"][0])
    for metadata in said, json.loads((version / "assets.extra/metadata.json").read_bytes()):
        assert metadata["learners"] == {} and "update_pairs" not in metadata


def test_a_read_only_version_neither_learns_nor_undoes(models, state):
    publish(models, state, read_only=True)
    with Translator.load(models, state) as translator:
        with pytest.raises(ModelError, match="cannot learn"):
            translator.learn(*C)
        with pytest.raises(ModelError, match="read-only"):
            translator.undo("a")
        assert translator.status().step == len(translator.history()) == 2
