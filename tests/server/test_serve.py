"""The command, as a process of its own."""

import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from unittest.mock import MagicMock, Mock

import pytest

from seq2seq_online import Translator
from seq2seq_online.cli import run
from seq2seq_online.runtime.state.folder import claimed
from seq2seq_online.server import app
from tests.server.client import Client, journalled, unit


@pytest.fixture(autouse=True)
def no_secrets(monkeypatch):
    monkeypatch.delenv("SEQ2SEQ_API_KEY", raising=False)
    monkeypatch.delenv("SEQ2SEQ_WEBHOOK_SECRET", raising=False)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_sigterm_finishes_the_edit_in_flight(small_export, state_dir, tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfsesame\r\n")  # as Notepad saves it
    command = [sys.executable, "-m", "seq2seq_online", "serve", f"--model={small_export}"]
    command += ["--port=0", f"--state_dir={state_dir}", f"--api_key_file={tmp_path / 'key'}"]
    pair = ("Open the file.", "Abra el informe.")
    body = json.dumps(unit(*pair)).encode()
    headers = {"MMT-ApiKey": "sesame", "Content-Length": len(body), "Expect": "100-continue"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url, port = re.search(r"(http://127.0.0.1:(\d+))", process.stdout.readline()).groups()
            assert Client(url).error("GET", "/memories")[0] == 401
            with closing(http.client.HTTPConnection("127.0.0.1", int(port), 300)) as connection:
                connection.request("POST", "/memories/1/content", headers=headers)
                assert b"100 Continue" in connection.sock.recv(100)  # the route has begun
                process.terminate()
                while is_listening(int(port)):
                    time.sleep(0.05)
                connection.send(body)
                assert connection.getresponse().status == 200
            assert process.wait(300) == 0
        finally:
            process.kill()
    assert journalled(state_dir) == [pair]


def test_mistakes_are_named_before_a_model_is_loaded(export, tmp_path, capsys, monkeypatch):
    def mistake(*flags):
        assert run(["serve", f"--state_dir={tmp_path / 'state'}", *flags]) == 2
        return capsys.readouterr().err

    missing = f"--model={tmp_path / 'missing'}"
    assert "needs an API key" in mistake(missing, "--host=0.0.0.0")
    (tmp_path / "key").write_text("\n")
    assert "one word" in mistake(missing, f"--api_key_file={tmp_path / 'key'}")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in mistake(f"--model={export}", f"--port={taken.getsockname()[1]}")
    monkeypatch.setenv("SEQ2SEQ_API_KEY", "sesame")
    assert "missing" in mistake(missing, "--host=0.0.0.0")
    monkeypatch.setenv("SEQ2SEQ_WEBHOOK_SECRET", "not-base64!")
    assert "base64" in mistake(missing)
    assert not (tmp_path / "state").exists()


def test_a_state_folder_in_use_is_refused_before_tensorflow_is_imported(export, tmp_path):
    script = "from seq2seq_online.cli import run; import sys; "
    script += "print(run(sys.argv[1:]), 'tensorflow' in sys.modules)"
    flags = ["serve", f"--model={export}", f"--state_dir={tmp_path}", "--port=0"]
    with claimed(tmp_path):
        done = subprocess.run(
            [sys.executable, "-c", script, *flags], capture_output=True, text=True
        )
    assert done.stdout.split() == ["2", "False"] and "in use" in done.stderr


def test_every_memory_is_loaded_from_what_the_user_named(export, tmp_path, monkeypatch):
    """For a folder of versions, `Translator.load` then passes over other clients' edits."""
    loaded = []

    def serve_one_memory(services):
        with services.memories.use(services.memories.create("Client B", None)["id"]):
            return Mock()

    def load(model, state_dir):
        loaded.append(model)
        return MagicMock()

    monkeypatch.setattr(Translator, "load", load)
    monkeypatch.setattr(app, "http_server", serve_one_memory)
    monkeypatch.setattr(signal, "signal", Mock())
    for model in export.parent, export:
        assert run(["serve", f"--model={model}", f"--state_dir={tmp_path}", "--port=0"]) == 0
    assert loaded == [export.parent, export.parent, export, export]
