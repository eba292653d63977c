"""Each test of a server runs on the stand-in, and on the real binary too where there is one."""

import shutil
from contextlib import closing

import pytest

from seq2seq_online.runtime.hosts import serving
from seq2seq_online.runtime.hosts.serving import ServingModel
from tests.serving import binary
from tests.serving.relay import Relay
from tests.serving.server import PATIENCE, Server
from tests.serving.standin import StandIn

BACK_ENDS = {"stand-in": StandIn} | ({"binary": binary.Binary} if binary.PROGRAM else {})


@pytest.fixture(params=BACK_ENDS)
def server(request, export, tmp_path):
    """Just started, with version 1 alone."""
    export_dir = shutil.copytree(export, tmp_path / "manuals/1").parent
    server = Server(BACK_ENDS[request.param], export_dir)
    server.restart()
    yield server
    server.stop()
    shutil.rmtree(export_dir)


@pytest.fixture
def served(server):
    with closing(ServingModel(server.address, "manuals", PATIENCE)) as model:
        yield model


@pytest.fixture
def short_waits(monkeypatch):
    """For tests that lose requests: an unanswered update is waited out in a moment."""
    unanswered = serving._Unanswered
    monkeypatch.setattr(serving, "_LONGEST_PAUSE", 0.1)
    monkeypatch.setattr(serving, "_Unanswered", lambda *sent: unanswered(*sent)._replace(seconds=0))


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(serving, "UPDATE_SECONDS", PATIENCE)


@pytest.fixture
def relay(server):
    relay = Relay(server.address)
    yield relay
    relay.server.stop(grace=None).wait()
