"""Faults that users of other served models met. test_ops.py and test_examples.py have more.

S4 needs no server, and is in exporting/test_saved_model.py.
"""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online import Translator
from seq2seq_online.artifact import folder as export_folder
from seq2seq_online.config.settings import DEFAULT_BEAM, DecodingSettings
from seq2seq_online.decoding.decoder import Decoder
from seq2seq_online.runs.loading import load_model
from tests import toy
from tests.serving import session
from tests.serving.binary import Binary

SOURCES = [pair.source for pair in toy.HELD_OUT]
EDIT = SOURCES[0], "Mueva el informe."
LONG = ", ".join(["Print the small report now"] * 6)


def test_checkpoint_export_and_server_agree_every_time(server, hosts, run_of):
    run = run_of("attention")
    assert run.recipe.training.dropout > 0 and len(SOURCES) == 20
    decoder = Decoder(*load_model(run), DecodingSettings())
    job = decoder.prepare(tf.constant(SOURCES), tf.fill([20], ""))
    results = []
    with server.connect() as translator:
        for _ in range(2):
            found = decoder.translate(job, tf.fill([20], DEFAULT_BEAM)).translations[:, 0]
            results += [
                [text.decode() for text in found.numpy()],
                hosts("attention").translate(*SOURCES),
                translator.translate(SOURCES),
            ]
    assert results == [results[0]] * 6 and len(set(results[0])) == 20


def test_no_request_fails_while_a_version_is_published(server, served, graph, monkeypatch):
    seen, done, sync = [], threading.Event(), export_folder.sync

    def ask():
        return served.call("serving_default", source=SOURCES[:1])["translation"]

    def keep_asking():
        while ask() and not done.wait(0.05):
            pass

    def slowly(path):
        if path != server.export_dir:
            seen.append((sorted(export_folder.versions(server.export_dir)), ask()))
        sync(path)

    before = ask()
    monkeypatch.setattr(export_folder, "sync", slowly)
    with Translator.load(server.export_dir) as local, ThreadPoolExecutor(1) as pool:
        edit, asking = local.learn(*EDIT), pool.submit(keep_asking)
        try:
            server.wait_for(local.publish(server.export_dir))
        finally:
            done.set()
        asking.result()
    assert len(seen) > 5 and seen == [([1], before)] * len(seen)
    assert served.call("status", ping=[0])["state"] == [edit.state.encode()]


def real_part(reply, row):
    """One row's outputs, without the columns that only a wider neighbour needs."""
    outputs = {name: values[row] for name, values in reply.items()}
    ranked = ["translations", "log_probs", "scores", "term_report"] if "count" in outputs else []
    for name in ranked:
        outputs[name] = outputs[name][: outputs["count"]]
    if "weights" in outputs:
        ours, theirs = outputs["source_count"], outputs["target_count"]
        outputs["weights"] = np.ravel([each[:ours] for each in outputs["weights"][:theirs]])
        del outputs["source_tokens"][ours:], outputs["target_tokens"][theirs:]
    return outputs


@pytest.mark.parametrize(
    ("signature", "inputs"),
    [
        ("serving_default", {"source": ["Thanks.", LONG]}),
        ("beam_decode", {"source": ["Thanks.", LONG], "prefix": ["", "Im"], "beam_size": [2, 7]}),
        ("score", {"source": ["Thanks.", LONG], "target": ["Gracias.", LONG]}),
        ("attention", {"source": ["Thanks.", LONG], "target": ["Gracias.", LONG]}),
        ("encode", {"source": ["Thanks.", LONG]}),
        ("status", {"ping": [0, 0]}),
    ],
)
def test_a_request_gets_in_a_batch_what_it_gets_alone(server, served, signature, inputs):
    def call(*rows):
        return served.call(signature, **{k: [v[row] for row in rows] for k, v in inputs.items()})

    alone = [real_part(call(row), 0) for row in (0, 1)]
    merged = call(0, 1, 1, 1)  # as Serving joins two requests, and pads with the last one's row
    assert {len(values) for values in merged.values()} == {4}

    server.export_dir.with_name("manuals-readers").symlink_to(server.export_dir)
    server.restart("reader")  # the real binary now batches by itself
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(call, (0, 1)))
    for row, wanted in enumerate(alone):
        for got in real_part(merged, row), real_part(together[row], 0):
            assert got == {name: pytest.approx(value, abs=1e-3) for name, value in wanted.items()}


def test_rest_takes_unequal_lengths_and_gives_strict_json(server):
    inputs = {
        "source": ["Yes.", "The train leaves at noon.", ""],
        "prefix": ["", "zzzz qqqq xxxx", ""],
        "beam_size": [1, 8, 1],
    }
    status, reply = server.curl(json.dumps({"signature_name": "beam_decode", "inputs": inputs}))
    assert status == 200 and np.shape(reply["outputs"]["scores"]) == (3, 8)
    assert reply["outputs"]["log_probs"][1][0] < -30 and reply["outputs"]["scores"][0][7] < -1e8


def test_thirty_versions_load_in_turn(server, export, tmp_path):
    """Only the real binary's memory says anything. benchmarks/versions.cc measures its loader's."""
    pages = []
    with server.connect(tmp_path / "state") as translator:
        translator.learn(*EDIT)
        learnt = translator.translate(SOURCES[:1]), translator.status()
        for _ in range(30):
            server.swap_to(export)
            assert (translator.translate(SOURCES[:1]), translator.status()) == learnt
            if isinstance(server.running, Binary):
                sizes = Path(f"/proc/{server.running.process.pid}/statm").read_text()
                pages.append(int(sizes.split()[1]))
    if pages:
        assert max(pages[20:]) < 1.2 * max(pages[:20])


def test_the_first_translation_needs_no_longer_timeout(server):
    with Translator.connect(server.address, "manuals") as translator:
        assert translator.translate(SOURCES[:1]) == [toy.HELD_OUT[0].target]
        assert translator.status().step == 0


def test_warm_up_changes_nothing(hosts):
    host = hosts("attention")
    before = host.everything()
    for request in session.warmup_requests(host.folder):
        inputs = {name: tf.make_ndarray(rows) for name, rows in request.inputs.items()}
        assert host(request.model_spec.signature_name, **inputs)
    np.testing.assert_equal(host.everything(), before)


@pytest.mark.parametrize("kind", [("attention",), ("attention", True), ("lstm",)], ids=str)
def test_warm_up_covers_every_signature_that_reads(export_of, kind):
    export = export_of(*kind)
    assert {
        request.model_spec.signature_name: {name: t.dtype for name, t in request.inputs.items()}
        for request in session.warmup_requests(export)
    } == {
        key: {name: tensor.dtype for name, tensor in signature.inputs.items()}
        for key, signature in session.graph_of(export).signature_def.items()
        if not key.startswith(("update", "_"))
    }
