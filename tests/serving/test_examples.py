"""The files in export/, used as docs/serving.md says."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.batching import batches_by_length
from seq2seq_online.config.settings import DEFAULT_BEAM
from seq2seq_online.runtime.hosts.serving import MOST_ROWS
from tests import toy
from tests.host import KeptState
from tests.serving import binary, session
from tests.serving.deployment import EXAMPLES, SERVICES

EDIT = toy.HELD_OUT[0].source, "Mueva el menú."
REQUESTS = {path.stem: path for path in sorted(EXAMPLES.glob("requests/*.json"))}
# A Session takes seconds to prepare each learner, so unless asked, only `update` runs.
EVERY_LEARNER = binary.PROGRAM or os.environ.get("EVERY_LEARNER")
CALLED = [name for name in REQUESTS if EVERY_LEARNER or not name.startswith("update_")]


@pytest.fixture
def grpc_client(server, capsys):
    script = runpy.run_path(str(EXAMPLES / "grpc_client.py"))["main"]

    def run(request, model="manuals"):
        script(server.address, model, request)
        return json.loads(capsys.readouterr().out)

    return run


def test_each_signature_has_a_request_with_its_inputs_and_their_types(export):
    wanted = {
        name: {key: tensor.dtype for key, tensor in signature.inputs.items()}
        for name, signature in session.graph_of(export).signature_def.items()
        if not name.startswith("_")
    }
    requests = [json.loads(path.read_bytes()) for path in REQUESTS.values()]
    assert [request["signature_name"] for request in requests] == list(REQUESTS)
    assert wanted == {
        request["signature_name"]: {
            key: tf.make_tensor_proto(rows).dtype for key, rows in request["inputs"].items()
        }
        for request in requests
    }


@pytest.mark.parametrize("signature", CALLED)
def test_rest_and_grpc_give_what_a_python_host_does(server, grpc_client, hosts, signature):
    status, reply = server.curl(f"@{REQUESTS[signature]}")
    assert status == 200, reply
    server.restart()
    over_grpc = grpc_client(REQUESTS[signature])
    wanted = hosts("attention")(signature, **json.loads(REQUESTS[signature].read_bytes())["inputs"])
    # REST drops the name of a lone output.
    over_rest = reply["outputs"] if len(wanted) > 1 else dict.fromkeys(wanted, reply["outputs"])
    for got in over_rest, over_grpc:
        assert got.keys() == wanted.keys()
        for name, value in wanted.items():
            if value.dtype == np.float32:
                np.testing.assert_allclose(got[name], value, rtol=1e-3, atol=1e-3)
            else:
                assert got[name] == json.loads(json.dumps(value.tolist(), default=bytes.decode))


def test_mistakes_get_the_documented_statuses(server, grpc_client):
    stale = json.loads(REQUESTS["update"].read_bytes())
    stale["inputs"]["expected_state"] = ["stale"]
    status, reply = server.curl(json.dumps(stale))
    assert status == 400 and "[STATE_MISMATCH: " in reply["error"]
    assert server.curl(json.dumps(stale | {"signature_name": "update_magic"}))[0] == 400
    assert server.curl(json.dumps(stale), model="novels")[0] == 404
    with pytest.raises(SystemExit, match="NOT_FOUND"):
        grpc_client(REQUESTS["status"], model="novels")


def test_only_the_learners_grpc_and_the_readers_rest_are_open_on_loopback():
    ports = {role: service["ports"] for role, service in SERVICES.items()}
    assert ports == {"learner": ["127.0.0.1:8500:8500"], "reader": ["127.0.0.1:8511:8501"]}
    assert not set(SERVICES["learner"]["networks"]) & set(SERVICES["reader"]["networks"])


@pytest.mark.parametrize(
    ("role", "folder"), [("learner", "manuals"), ("reader", "manuals-readers")]
)
def test_a_server_mounts_only_the_folder_that_it_serves(role, folder):
    volumes = [re.sub(r"\$\{MODELS.*\}", "MODELS", each) for each in SERVICES[role]["volumes"]]
    assert volumes == [f"MODELS/{folder}:/models/{folder}:ro", ".:/config:ro"]
    assert f'base_path: "/models/{folder}"' in (EXAMPLES / f"{role}.config").read_text()


def test_only_the_reader_batches_and_no_more_than_a_translator_would():
    for role, service in SERVICES.items():
        assert ("--enable_batching=true" in service["command"]) == (role == "reader")
    assert max(map(len, batches_by_length([1] * 1000, DEFAULT_BEAM))) == MOST_ROWS
    assert f"max_batch_size {{ value: {MOST_ROWS} }}" in (EXAMPLES / "batching.config").read_text()


@pytest.fixture(scope="module")
def cpp_host(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("needs Linux and g++")
    program = tmp_path_factory.mktemp("cpp") / "cpp_host"
    python = os.environ | {"PYTHON": sys.executable}
    subprocess.run([EXAMPLES / "build_cpp_host.sh", program], env=python, check=True)
    return lambda export, *state: subprocess.run(
        [program, export, *EDIT, *state], capture_output=True, check=False
    )


@pytest.fixture
def released(release_of):
    return release_of("0.1.0") / "export/1"


def test_the_cpp_host_learns_through_servings_loader_and_shares_pythons_state(
    cpp_host, export, hosts, tmp_path
):
    host, folder = hosts("attention"), tmp_path / "state"
    host.keep(folder, *toy.TRAIN[:40])  # so that the memory's variables have grown
    assert host.loaded.memory.records.numpy().size > 16
    done = cpp_host(export, folder)
    assert done.returncode == 0, done.stderr
    before, after = (line.split(b"\t") for line in done.stdout.splitlines())

    for step, state, log_prob, translation in before, after:
        status, best = host("status", ping=[0]), host("serving_default", source=EDIT[:1])
        assert (int(step), state) == (status["step"][0], status["state"][0])
        assert translation == best["translation"][0]
        assert float(log_prob) == pytest.approx(best["log_prob"][0], rel=0.01, abs=1e-4)
        host.update(*EDIT)
    assert before[2:] != after[2:]

    assert [path.name for path in folder.iterdir()] == ["saved-41"]
    assert not [path for path in folder.rglob("*") if path.stat().st_mode & 0o077]
    host.keep(folder)
    assert host("status", ping=[0])["state"][0] == after[1]
    assert host.translate(EDIT[0]) == [EDIT[1]]


def test_the_cpp_host_refuses_a_foreign_a_busy_and_a_damaged_state(
    cpp_host, export, released, hosts, tmp_path
):
    def refusal(model):
        files = {path: path.read_bytes() for path in folder.glob("*/*")}
        done = cpp_host(model, folder)
        assert (done.returncode, done.stdout) == (1, b"")
        assert files == {path: path.read_bytes() for path in folder.glob("*/*")}
        return done.stderr.decode().splitlines()[-1]

    host, folder = hosts("attention"), tmp_path / "state"
    host.keep(folder, EDIT)
    assert "belongs to another export" in refusal(released)
    with closing(KeptState(host.loaded, folder)):
        assert "in use" in refusal(released)
    (data,) = folder.glob("*/variables.data*")
    content = bytearray(data.read_bytes())
    content[len(content) // 2] ^= 1
    data.write_bytes(content)
    assert "is damaged" in refusal(export)


@pytest.mark.exhaustive
def test_the_cpp_host_keeps_what_a_released_export_learnt(cpp_host, released, tmp_path):
    first, second = (cpp_host(released, tmp_path / "new/state").stdout.splitlines() for _ in "12")
    assert [line.split()[0] for line in first + second] == [b"0", b"1", b"1", b"2"]
    assert first[1] == second[0]


@pytest.mark.exhaustive
def test_the_cpp_host_keeps_all_but_a_frozen_base(cpp_host, released, tmp_path):
    model, version, folder = tf.saved_model.load(released), tmp_path / "1", tmp_path / "state"
    model.base = {"kernel": tf.Variable(tf.ones([3]))}
    tf.saved_model.save(model, version, model.signatures)
    first, second = (cpp_host(version, folder).stdout.splitlines() for _ in "12")
    assert first[1] == second[0]
    whole, kept = (
        {key for key, _ in tf.train.list_variables(str(path / "variables"))}
        for path in (version / "variables", folder / "saved-2")
    )
    assert whole - kept == {"base/kernel/.ATTRIBUTES/VARIABLE_VALUE"}
    KeptState(model, folder).close()
    assert model.state.fingerprint.numpy() == second[1].split()[1]
