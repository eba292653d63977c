import gzip
import subprocess
import sys
from pathlib import Path

import pytest

from seq2seq_online import cli

CAPPED = (
    "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29)); "
    "from seq2seq_online.cli import main; main()"
)


@pytest.mark.parametrize("text", [b"aaaa", b"a\tb\n"])
def test_a_small_gzip_file_of_gigabytes_is_refused_in_one_line(tmp_path, text):
    (path := tmp_path / "a.tsv.gz").write_bytes(gzip.compress(text * 2**18) * 2048)
    command = [sys.executable, "-c", CAPPED, "corpus", f"--data={path}", "--languages=en,es"]
    root = Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert "unpacks to over 64 MiB" in line


def test_running_out_of_memory_is_said_in_one_line(monkeypatch, capsys):
    monkeypatch.setattr("seq2seq_online.cli.corpus.survey", lambda *_, **__: bytearray(2**62))
    assert cli.run(["corpus", "--data=a.tsv", "--languages=en,es"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "out of memory" in line
