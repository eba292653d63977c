"""ServingModel: its deadlines, retries and errors."""

import select
import socket
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import grpc
import pytest

from seq2seq_online.errors import ConfigError, ModelError, RefusedError, UnavailableError
from seq2seq_online.runtime.hosts import serving
from seq2seq_online.runtime.hosts.serving import ServingModel
from tests import toy
from tests.serving.server import PATIENCE

SOURCE, TARGET = toy.HELD_OUT[0]
EDIT = {"source": [SOURCE], "target": ["Mueva el informe."], "expected_state": [""]}


def step(model):
    return model.call("status", ping=[0])["step"][0]


def test_a_refusal_keeps_its_code_and_changes_nothing(served):
    for code, change in {
        "STATE_MISMATCH": {"expected_state": ["stale"]},
        "TOO_LONG": {"target": ["a" * 5_000_000]},
        "EMPTY": {"target": [" "]},
        "INVALID_UTF8": {"source": ["\udc80"]},
        "BAD_SETTING": {"source": [SOURCE] * 2},
    }.items():
        with pytest.raises(RefusedError) as refusal:
            served.call("update", **EDIT | change)
        assert refusal.value.code == code and refusal.value.reason.endswith(".")
    assert step(served) == 0


def test_a_read_is_retried_and_an_update_never(relay):
    with closing(ServingModel(relay.address, "manuals", PATIENCE)) as model:
        relay.faults = {"status": ["lose request", "lose reply"], "update": ["lose reply"]}
        with pytest.raises(UnavailableError, match=relay.address):
            model.call("update", **EDIT)
        assert step(model) == 1
    assert relay.seen == ["update", "status", "status", "status"]


def test_a_call_ends_at_its_deadline(relay):
    relay.faults = {"status": ["stall"]}
    with (
        closing(ServingModel(relay.address, "manuals", timeout=0.5)) as model,
        pytest.raises(UnavailableError, match=r"did not answer in 0\.5 s"),
    ):
        step(model)


def test_servings_other_answers_are_explained(relay):
    """The messages are those in its predict_util.cc and batching_session.cc."""
    codes = grpc.StatusCode
    relay.faults["update"] = [
        (codes.FAILED_PRECONDITION, 'Serving signature key "update" not found.'),
        (codes.RESOURCE_EXHAUSTED, "Run() timeout exceeded while waiting in batching queue"),
        (codes.RESOURCE_EXHAUSTED, "OOM when allocating\ntensor"),
    ]
    with closing(ServingModel(relay.address, "manuals")) as model:
        for kind, message in [
            (ModelError, "has no signature 'update'"),
            (UnavailableError, "did not answer"),
            (ModelError, "RESOURCE_EXHAUSTED: OOM when allocating tensor"),
        ]:
            with pytest.raises(kind, match=message):
                model.call("update", **EDIT)


def test_text_crosses_the_wire_byte_for_byte(served):
    prefixes = ["¿Añ", "a\0", "%41\t😀\n", " "]
    rows = {"source": [SOURCE] * 4, "prefix": prefixes, "beam_size": [1] * 4}
    for prefix, (text,) in zip(
        prefixes, served.call("beam_decode", **rows)["translations"], strict=True
    ):
        assert text.decode().startswith(prefix)


def test_a_stopped_server_is_unavailable_and_comes_back_without_its_updates(server, served):
    served.call("update", **EDIT)
    server.stop()
    with (
        closing(ServingModel(server.address, "manuals", timeout=1)) as impatient,
        pytest.raises(UnavailableError, match="opens only once the model has loaded"),
    ):
        step(impatient)
    server.restart()
    assert step(served) == 0


def test_a_slow_restart_is_waited_for(server, served, monkeypatch):
    slept = []

    def sleep(seconds):  # two minutes pass, without the wait
        slept.append(seconds)
        if server.running:
            time.sleep(0.05)
        elif sum(slept) > 120:
            server.restart()

    server.stop()
    monkeypatch.setattr(serving, "time", SimpleNamespace(sleep=sleep, monotonic=time.monotonic))
    assert step(served) == 0 and sum(slept) > 120


def test_the_environments_proxy_gets_nothing(server, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in "grpc_proxy", "https_proxy", "http_proxy":
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in "no_grpc_proxy", "no_proxy":
            monkeypatch.delenv(name, raising=False)
        with closing(ServingModel(server.address, "manuals")) as model:
            assert step(model) == 0
        assert select.select([proxy], [], [], 0)[0] == []


def test_no_request_has_more_rows_than_a_reader_takes(relay):
    sources = [source for source, _ in toy.TRAIN[:33]]
    with closing(ServingModel(relay.address, "manuals", PATIENCE)) as model:
        vectors = model.call("encode", source=sources)["vector"]
        assert relay.seen == ["encode", "encode"] and len(vectors) == 33
        assert vectors[-1] == pytest.approx(model.call("encode", source=sources[-1:])["vector"][0])


def test_a_wrong_name_is_named(server, served):
    with pytest.raises(ModelError, match="has no signature 'update_magic'"):
        served.call("update_magic", **EDIT)
    with (
        closing(ServingModel(server.address, "novels")) as model,
        pytest.raises(ModelError, match="has no model 'novels'"),
    ):
        step(model)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("http://127.0.0.1:8501", "manuals"), "HOST:PORT"),
        ((8500, "manuals"), "HOST:PORT"),
        (("127.0.0.1:8500", ""), "model's name"),
        (("127.0.0.1:8500", "manuals", 0), "positive number"),
        (("127.0.0.1:8500", "manuals", None), "positive number"),
    ],
)
def test_bad_arguments_are_refused_before_connecting(arguments, message):
    with pytest.raises(ConfigError, match=message):
        ServingModel(*arguments)


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_serving.apis.prediction_service_pb2_grpc", None)
    with pytest.raises(ConfigError, match=r"pip install '\.\[serving\]'"):
        ServingModel("127.0.0.1:8500", "manuals")
