"""Runs docs/keras.md as it stands: its first program, and then its commands."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from http.client import HTTPConnection
from io import StringIO
from pathlib import Path

import keras
import pytest
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from seq2seq_online.artifact.folder import Export
from seq2seq_online.learners import LEARNERS

PAGE = (Path(__file__).parents[2] / "docs/keras.md").read_text(encoding="utf-8")


def first_block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """The folder in which the program ran, and the lines that it printed."""
    folder = tmp_path_factory.mktemp("manual")
    keras.utils.set_random_seed(1)
    with chdir(folder), redirect_stdout(StringIO()) as printed:
        exec(first_block("python"), {})
    return folder, printed.getvalue().splitlines()


def test_the_program_prints_what_its_comments_say(followed):
    *_, translation, chrf, corrected = followed[1]
    assert [translation, corrected] == re.findall(r"# (\[.*\])", first_block("python"))
    assert float(chrf) > 95


def test_what_fit_trained_is_exported_with_every_signature(followed):
    version = Export.find(followed[0] / "models/manuals").folder
    graph = SavedModel.FromString((version / "saved_model.pb").read_bytes()).meta_graphs[0]
    reading = {"serving_default", "beam_decode", "score", "encode", "attention", "status"}
    assert reading | {"update", *(f"update_{name}" for name in LEARNERS)} <= {*graph.signature_def}


def test_the_commands_serve_the_correction(followed, monkeypatch):
    monkeypatch.delenv("SEQ2SEQ_API_KEY", raising=False)
    (_, *serve), (_, url) = map(shlex.split, first_block("sh").splitlines())
    command = [sys.executable, "-m", "seq2seq_online", *serve, "--port=0"]
    with subprocess.Popen(command, cwd=followed[0], stdout=subprocess.PIPE, text=True) as server:
        try:
            port = re.search(r"http://127.0.0.1:(\d+)", server.stdout.readline())[1]
            connection = HTTPConnection("127.0.0.1", int(port), timeout=300)
            connection.request("GET", url.removeprefix("http://127.0.0.1:8045"))
            answer = json.load(connection.getresponse())
            connection.close()
        finally:
            server.terminate()
    assert answer["data"]["translation"] == "Guarde el fichero."
