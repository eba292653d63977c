"""Models on one version share its graph and nothing that they learn. A plain host is the oracle."""

import gc
import os
import shutil
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.artifact.folder import Export
from seq2seq_online.errors import ModelError, RefusedError
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.hosts.stopping import Stop, Stopped, check_stopped
from tests import toy
from tests.host import usual_settings
from tests.reloading import Reloading

A, B, C = toy.HELD_OUT[:3]
PATIENCE = 60


def learn(model, pair, learner=None):
    inputs = {"source": pair[0], "target": pair[1], "expected_state": ""}
    inputs |= usual_settings(learner) if learner else {}
    signature = f"update_{learner}" if learner else "update"
    return model.call(signature, **{name: [value] for name, value in inputs.items()})


def translate(model, source):
    outputs = model.call("beam_decode", source=[source], prefix=[""], beam_size=[2])
    return outputs["translations"][0][0].decode()


def saved(folder):
    reader = tf.train.load_checkpoint(str(folder / "variables"))
    return {key: reader.get_tensor(key) for key in reader.get_variable_to_dtype_map()}


def plain(host, folder, *edits, learner=None):
    """What TensorFlow itself saves of a plain host after `edits`."""
    host.restore()
    for edit in edits:
        host.update(*edit, learner=learner)
    tf.train.Checkpoint(host.loaded).write(str(folder / "variables"))
    return {key: value for key, value in saved(folder).items() if key.endswith("VALUE")}


def assert_holds(model, wanted, folder):
    model.save(folder)
    found = saved(folder)
    assert found.pop("_CHECKPOINTABLE_OBJECT_GRAPH")
    np.testing.assert_equal(found, wanted)


@pytest.fixture
def loads(graph, monkeypatch):
    """The folders that were loaded."""
    seen, load = [], tf.saved_model.load
    monkeypatch.setattr(tf.saved_model, "load", lambda folder: seen.append(folder) or load(folder))
    return seen


@pytest.fixture
def model(export, graph):
    with closing(InProcessModel(Export.find(export))) as model:
        yield model


# The default learner adds and scatters. The other two have kernels that write in place.
@pytest.mark.parametrize("learner", [None, "sgd", "adagrad"])
def test_a_model_its_fork_and_a_newcomer_each_hold_only_their_own_edits(
    export, graph, model, tmp_path, learner
):
    learn(model, A, learner)
    translate(model, A.source)  # a sparse read changes how TensorFlow shares a variable
    with (
        closing(model.fork()) as fork,
        closing(model.fork()) as idle,
        closing(InProcessModel(Export.find(export))) as newcomer,
    ):
        learn(model, B, learner)
        learn(fork, C, learner)
        for each, edits in [(model, [A, B]), (fork, [A, C]), (idle, [A]), (newcomer, [])]:
            wanted = plain(graph.host, tmp_path / "plain", *edits, learner=learner)
            assert_holds(each, wanted, tmp_path / "found")


def test_restoring_leaves_a_fork_and_the_first_state_alone(export, graph, model, tmp_path):
    learn(model, A)
    with closing(model.fork()) as fork:
        model.restore(export / "variables")
        learn(model, B)
        assert_holds(fork, plain(graph.host, tmp_path / "plain", A), tmp_path / "found")
        fork.restore(export / "variables")
        assert_holds(fork, plain(graph.host, tmp_path / "plain"), tmp_path / "found")
    assert_holds(model, plain(graph.host, tmp_path / "plain", B), tmp_path / "found")


def test_clients_in_threads_never_see_each_others_edits(export, graph, tmp_path):
    targets = [pair.target for pair in toy.HELD_OUT[:8]]
    edits = [[(A.source, target) for target in targets[n::4]] for n in range(4)]
    together = threading.Barrier(len(edits), timeout=PATIENCE)

    def work(own):
        model = InProcessModel(Export.find(export))
        for edit in own:
            together.wait()
            learn(model, edit)
            with closing(model.fork()) as fork:
                assert translate(fork, A.source) == translate(model, A.source) == edit[1]
        return model

    with ThreadPoolExecutor(len(edits)) as threads:
        models = list(threads.map(work, edits))
    for model, own in zip(models, edits, strict=True):
        with closing(model):
            assert_holds(model, plain(graph.host, tmp_path / "plain", *own), tmp_path / "found")


def test_threads_that_open_a_version_at_once_load_it_once_and_the_last_frees_it(models, loads):
    export, together = Export.find(models), threading.Barrier(4, timeout=PATIENCE)

    def open_model(_):
        together.wait()
        return InProcessModel(export)

    with ThreadPoolExecutor(4) as threads:
        *others, last = threads.map(open_model, range(4))
    shared = weakref.ref(last._graph)
    for model in others:
        model.close()
    assert len(loads) == 1 and translate(last, A.source)
    last.close()
    assert shared() is None


def test_first_calls_wait_for_one_blank_row_and_then_run_together(model, graph, monkeypatch):
    function, events = graph.host.loaded.signatures["score"], []
    together, call = threading.Barrier(3, timeout=PATIENCE), function._call_flat

    def noted(inputs, captured):
        is_blank = inputs[0].numpy()[0] == b""
        time.sleep(0.05) if is_blank else together.wait()
        events.append("blank" if is_blank else "real")
        return call(inputs, captured)

    monkeypatch.setattr(function, "_call_flat", noted)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda _: model.call("score", source=[A[0]], target=[A[1]]), range(3)))
    assert events == ["blank", "real", "real", "real"]


def test_a_version_that_was_replaced_is_loaded_anew(models, loads, tmp_path):
    variables = models / "1/variables"
    with closing(InProcessModel(Export.find(models))) as old:
        with closing(old.fork()) as fork:
            learn(fork, A)
            fork.save(tmp_path / "new")
        for file in variables.iterdir():  # in place, and with the times that they had
            before = file.stat()
            shutil.copyfile(tmp_path / "new" / file.name, file)
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        with closing(InProcessModel(Export.find(models))) as new:
            steps = [model.call("status", ping=[0])["step"] for model in (old, new)]
    assert steps == [[0], [1]] and len(loads) == 2


def test_a_failed_load_is_tried_again(models, graph, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ModelError, match="cannot be loaded"):
        patch.setattr(tf.saved_model, "load", lambda _: 1 / 0)
        InProcessModel(Export.find(models))
    with closing(InProcessModel(Export.find(models))) as model:
        assert translate(model, A.source)


@pytest.mark.exhaustive
@pytest.mark.parametrize("version", ["0.1.0", "0.2.0", "0.3.0", "0.3.0-pretrained", "xla"])
def test_every_kind_of_export_is_shared(version, released_hosts, hosts, monkeypatch, tmp_path):
    host = hosts("attention", True) if version == "xla" else released_hosts(version)
    Reloading(host, monkeypatch)
    export = Export.find(host.folder)
    with closing(InProcessModel(export)) as first, closing(InProcessModel(export)) as second:
        assert first._graph is second._graph
        for model, edit in [(first, A), (second, (A.source, B.target))]:
            learn(model, edit)
        for model, edit in [(first, A), (second, (A.source, B.target))]:
            assert_holds(model, plain(host, tmp_path / "plain", edit), tmp_path / "found")
            assert translate(model, A.source) == host.translate(A.source)[0]


def test_a_stop_ends_reading_but_no_update(model):
    stop = Stop()
    with stop:
        with pytest.raises(RefusedError):  # which must not stop what follows
            model.call("score", source=["a" * 2000], target=["b"])
        assert translate(model, A.source)
        stop.request()
        with Stop(), pytest.raises(Stopped):
            translate(model, A.source)
        with ThreadPoolExecutor(1) as threads:
            threads.submit(check_stopped).result()
        assert learn(model, A)["step"] == model.call("status", ping=[0])["step"] == [1]
    assert translate(model, A.source) == A.target


def test_a_stop_ends_a_loop_that_is_under_way(model, graph, monkeypatch):
    steps = tf.Variable(0)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "text")], autograph=False)
    def count(text):
        most = tf.strings.length(text[0])
        return {"n": tf.while_loop(lambda n: n < most, lambda _: [steps.assign_add(1)], [0])[0]}

    def request_once_begun():
        deadline = time.monotonic() + PATIENCE
        while not steps.numpy() and time.monotonic() < deadline:
            pass
        stop.request()

    monkeypatch.setattr(graph.host.loaded, "signatures", {"count": count.get_concrete_function()})
    with ThreadPoolExecutor(1) as threads, Stop() as stop, pytest.raises(Stopped):
        threads.submit(request_once_begun)
        model.call("count", text=["a" * 10**7])
    assert 0 < steps.numpy() < 10**7


def test_a_state_is_freed_on_closing_without_a_collection_even_after_a_refusal(model):
    gc.disable()
    try:
        with closing(model.fork()) as fork:
            learn(fork, A)
            with suppress(RefusedError):
                learn(fork, ("", ""))
            handle = weakref.ref(fork._variables.handles[0])
        assert handle() is None
    finally:
        gc.enable()
