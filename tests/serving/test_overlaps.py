"""A connection that is reset in an update, which the server then goes on with."""

import threading
from contextlib import closing

import pytest

from seq2seq_online.errors import UnavailableError
from seq2seq_online.runtime.hosts import serving
from seq2seq_online.runtime.replicas import served_replica
from tests import toy
from tests.serving.relay import is_blank
from tests.serving.server import PATIENCE
from tests.serving.standin import StandIn

EDIT = toy.HELD_OUT[0].source, "Mueva el informe."


class SlowWriter:
    """A stand-in for a model that is slow between its last check of the state and its writes.

    The first update has passed that check. It writes when another has ended, or after `seconds`.
    """

    def __init__(self, predict):
        self._predict, self.updates, self.seconds = predict, 0, 1
        self.checked, self.overtaken, self.written = (threading.Event() for _ in range(3))

    def __call__(self, request, timeout_in_ms=0):
        if request.model_spec.signature_name != "update" or is_blank(request):
            return self._predict(request, timeout_in_ms)
        self.updates += 1
        if self.updates > 1:
            try:
                return self._predict(request, timeout_in_ms)
            finally:
                self.overtaken.set()
        self.checked.set()
        self.overtaken.wait(self.seconds)
        request.inputs["expected_state"].string_val[0] = b""
        try:
            return self._predict(request)
        finally:
            self.written.set()


@pytest.fixture
def writer(server, relay, monkeypatch):
    if not isinstance(server.running, StandIn):
        pytest.skip("Only the stand-in can be held in the middle of an update.")
    writer = SlowWriter(server.running.servable.predict)
    monkeypatch.setattr(server.running.servable, "predict", writer)
    relay.faults = {"update": ["reset"]}
    return writer


def step(served):
    return served.call("status", ping=[0])["step"][0]


def test_a_retry_at_once_would_be_learnt_twice(relay, served, writer):
    writer.seconds = PATIENCE
    state = served.call("status", ping=[0])["state"][0].decode()
    inputs = {"source": EDIT[:1], "target": EDIT[1:], "expected_state": [state]}
    with closing(serving.ServingModel(relay.address, "manuals", PATIENCE)) as model:
        with pytest.raises(UnavailableError):
            model.call("update", **inputs)
        assert writer.checked.wait(PATIENCE)
        model.call("update", **inputs)
    assert writer.written.wait(PATIENCE) and step(served) == 2


def test_an_edit_whose_call_is_still_running_is_learnt_once(server, relay, served, writer):
    with server.connect(address=relay.address) as translator:
        edit = translator.learn(*EDIT)
        assert writer.written.wait(PATIENCE)
        assert (step(served), writer.updates, len(translator.history())) == (1, 1, 1)
        assert translator.status() == (1, edit.state)


def test_the_next_process_waits_for_that_call_too(
    server, relay, served, writer, tmp_path, monkeypatch
):
    monkeypatch.setattr(served_replica, "_ATTEMPTS", 1)
    with (
        server.connect(tmp_path / "state", relay.address) as first,
        pytest.raises(UnavailableError),
    ):
        first.learn(*EDIT)
    with server.connect(tmp_path / "state") as second:
        assert writer.written.wait(PATIENCE)
        assert (step(served), writer.updates, len(second.history())) == (1, 1, 1)


@pytest.mark.usefixtures("short_waits")
def test_an_update_that_runs_out_of_time_gets_the_whole_timeout(server, relay, served, monkeypatch):
    monkeypatch.setattr(serving, "UPDATE_SECONDS", 0.2)
    relay.faults = {"update": ["stall", lambda: threading.Event().wait(0.4)]}
    with server.connect(address=relay.address) as translator:
        translator.learn(*EDIT)
    assert (step(served), relay.seen.count("update")) == (1, 2)
