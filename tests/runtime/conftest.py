import shutil

import pytest

from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.replicas import local_replica


@pytest.fixture
def models(export, tmp_path):
    """An export folder to publish into."""
    return shutil.copytree(export, tmp_path / "models/1").parent


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state ñ #1 %41"  # SQLite takes it inside a URI


@pytest.fixture
def updates(monkeypatch):
    """The source of each update that a Translator sends to its model."""
    sent, call = [], InProcessModel.call

    def spy(model, signature, **inputs):
        if signature.startswith("update"):
            sent.extend(inputs["source"])
        return call(model, signature, **inputs)

    monkeypatch.setattr(InProcessModel, "call", spy)
    return sent


@pytest.fixture
def snapshots_every(monkeypatch):
    """Sets the seconds of learning between snapshots. Until then there is one only at closing."""

    def every(seconds):
        monkeypatch.setattr(local_replica, "SECONDS_A_SNAPSHOT", seconds)
        monkeypatch.setattr(local_replica, "WORK_A_SNAPSHOT", 0)

    every(1e9)
    return every
