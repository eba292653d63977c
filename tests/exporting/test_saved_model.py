"""The export on its own: moved, in another process, and in a Session as Serving runs it."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from seq2seq_online import ModelError, Translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.exporting.options import ExportOptions
from seq2seq_online.exporting.saved_model import export_runs
from seq2seq_online.runs.run import Run
from tests import toy
from tests.host import PYTHON_HOST, Host, KeptState, Refused
from tests.serving import session

SOURCE, TARGET = toy.HELD_OUT[0]
WITHOUT_THE_PACKAGE = (
    "import runpy, sys; sys.modules['seq2seq_online'] = None; sys.argv.pop(0); "
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


@pytest.fixture(scope="module")
def orphan(run_of, tmp_path_factory):
    """A read-only export, written after a version 9, whose run and first home are gone."""
    folder = tmp_path_factory.mktemp("orphan")
    run = Run.open(shutil.copytree(run_of("attention").folder, folder / "run"))
    (folder / "models/9").mkdir(parents=True)
    settings = {"min_target_tokens": 13, "max_length_ratio": 0.0}
    version = export_runs(
        [run], folder / "models", ExportOptions.from_settings(settings, read_only=True)
    )
    assert sorted(path.name for path in version.parent.iterdir()) == ["10", "9"]
    assert Export.find(version.parent).folder == version
    moved = shutil.copytree(version, folder / "elsewhere ñ")
    shutil.rmtree(folder / "run")
    shutil.rmtree(folder / "models")
    return Host(moved)


def test_a_moved_export_needs_nothing_else(orphan, hosts):
    pair = {"source": [SOURCE], "target": [TARGET]}
    assert orphan("score", **pair) == hosts("attention")("score", **pair)


def test_a_sentence_that_hits_its_cap_hits_it_beside_a_longer_one(orphan):
    long = " ".join([SOURCE] * 12)
    alone, together = (
        orphan.decode([SOURCE]),
        orphan.decode([long, SOURCE], prefix=["el " * 30, ""]),
    )
    assert alone["truncated"][0] and together["truncated"][1]
    assert alone["translations"][0].tolist() == together["translations"][1].tolist()


def test_read_only_leaves_out_every_update(orphan):
    assert not [name for name in orphan.loaded.signatures if name.startswith("update")]
    with pytest.raises(ModelError, match="without --read_only"):
        Translator.load(orphan.folder).learn(SOURCE, TARGET)


def test_another_exports_state_is_refused_though_its_weights_would_fit(orphan, hosts, tmp_path):
    hosts("attention").keep(tmp_path, (SOURCE, "Mueva el informe."))
    before, checkpoint = orphan.everything(), str(tmp_path / "saved-1/variables")
    with pytest.raises(Refused, match="belongs to another export"):
        KeptState(orphan.loaded, tmp_path)
    with pytest.raises(ValueError, match="refuses_another_exports_checkpoint"):
        tf.train.Checkpoint(orphan.loaded).read(checkpoint)
    assert all(map(np.array_equal, orphan.everything(), before))

    served = session.load(orphan.folder)
    saver = served.graph.saver_def
    with pytest.raises(tf.errors.NotFoundError, match="belongs_to/export_"):
        served.session.run(saver.restore_op_name, {saver.filename_tensor_name: checkpoint})


def test_a_host_without_this_package_translates_learns_and_keeps_it(export, hosts, tmp_path):
    edit = [SOURCE, "Mueva el informe."]
    command = [sys.executable, "-c", WITHOUT_THE_PACKAGE, PYTHON_HOST, export, *edit, "state"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    before, after = map(json.loads, printed.splitlines())
    assert (before["translation"], before["step"], after["step"]) == (TARGET, 0, 1)
    assert after["log_prob_of_post_edit"] > before["log_prob_of_post_edit"] + 1
    host = hosts("attention")
    host.keep(tmp_path / "state")
    assert host.translate(SOURCE) == edit[1:]


@pytest.mark.exhaustive  # tests/serving does this for the attention model
def test_a_session_keeps_what_it_learns(export_of):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(export_of("lstm")))

        def call(name, output, **inputs):
            signature = graph.signature_def[name]
            feeds = {signature.inputs[key].name: value for key, value in inputs.items()}
            return session.run(signature.outputs[output].name, feeds)[0]

        edit = {"source": [SOURCE], "target": ["Mueva el informe."]}
        before = call("score", "log_prob", **edit)
        with pytest.raises(tf.errors.InvalidArgumentError, match="STATE_MISMATCH"):
            call("update", "loss", **edit, expected_state=["stale"])
        assert call("update", "loss", **edit, expected_state=[""]) == pytest.approx(-before, 1e-4)
        assert call("status", "step", ping=[0]) == 1
        assert call("score", "log_prob", **edit) > before + 0.5


@pytest.mark.parametrize("xla", [False, True])
def test_only_an_xla_export_needs_xla_and_none_needs_python(export_of, xla):
    content = (export_of("attention", xla) / "saved_model.pb").read_bytes()
    functions = saved_model_pb2.SavedModel.FromString(content).meta_graphs[0].graph_def.library
    operations = {node.op for function in functions.function for node in function.node_def}
    assert "SentencepieceTokenizeOp" in operations
    assert not [name for name in operations if "PyFunc" in name or "Cudnn" in name]
    assert any(function.attr["_XlaMustCompile"].b for function in functions.function) == xla
