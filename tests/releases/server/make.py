"""Stores a small folder of `serve`, with what the server said of it, for later releases to open.

Run it once for each format of the records, as `python -m tests.releases.server.make FORMAT
--checkout=RELEASED_CODE`. Never remake an old one. The model is that of ../0.2.0.tar.xz.
"""

import argparse
import json
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.server.client import Client, unit

HERE = Path(__file__).parent
TEXT = b"Open the file.\nClose the menu.\nSave the image.\n" + b"Open the file. " * 400 + b"\n"
PO = b"""msgid ""
msgstr "Language: es\\nContent-Type: text/plain; charset=UTF-8\\n"

msgctxt "verb"
msgid "Open"
msgstr ""

msgctxt "state"
msgid "Open"
msgstr ""

msgid "Print the page."
msgstr ""
"""
TMX = """<tmx version="1.4"><header srclang="en"/><body><tu>
<tuv xml:lang="en"><seg>Delete the table.</seg></tuv>
<tuv xml:lang="es"><seg>Suprima la tabla.</seg></tuv>
</tu></body></tmx>"""


@contextmanager
def serving(checkout, folder):
    flags = [f"--model={folder}/export", f"--state_dir={folder}/server", "--port=0"]
    program = [sys.executable, "-m", "seq2seq_online", "serve", *flags]
    with subprocess.Popen(program, cwd=checkout, stdout=subprocess.PIPE, text=True) as server:
        try:
            with Client(re.search(r"http://[\d.:]+", server.stdout.readline())[0]) as client:
                yield client
        finally:
            server.terminate()


def work(client):
    def opened(name, content, memory):
        sent = {"files": {"file": (name, content)}, "data": {"memory": memory}}
        return client.data("POST", "/editor/documents", **sent)["id"]

    def confirm(id, index, target):
        sent = {"target": target, "suggestion": "Una sugerencia."}
        client.data("PUT", f"/editor/documents/{id}/segments/{index}", json=sent)

    client.data("POST", "/memories", json={"name": "Señor B", "description": "another client"})
    text, po = opened("notes.txt", TEXT, 1), opened("app.po", PO, 2)
    confirm(text, 0, "Abra el fichero.")
    confirm(text, 1, "Un eror.")
    confirm(text, 0, "Abra el documento.")
    confirm(text, 2, "Guarde la foto.")
    confirm(text, 3, "Demasiado largo para aprenderlo.")
    client.data("POST", "/editor/undo", json={"id": f"{text}:2"})
    confirm(po, 0, "Abrir")
    confirm(po, 1, "Abierto")
    client.data("POST", "/memories/1/content", json=unit("Copy the text.", "Copie el texto.", "a"))
    job = client.data("POST", "/memories/2/content", files={"tmx": TMX})["id"]
    while client.data("GET", f"/import-jobs/{job}")["progress"] < 1:
        time.sleep(0.2)
    paths = {id: f"/editor/documents/{id}" for id in (text, po)}
    return {
        "memories": client.data("GET", "/memories"),
        "documents": [client.data("GET", path) for path in paths.values()],
        "files": {id: client.get(f"{path}/file").text for id, path in paths.items()},
        "histories": {n: client.data("GET", f"/editor/history?memory={n}") for n in (1, 2)},
    }


def without_snapshots(member):
    """They are large, and the journals can make them again."""
    return None if "snapshots" in member.name else member


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format")
    parser.add_argument("--checkout", default=HERE.parents[2], help="the code that serves")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(HERE.parent / "0.2.0.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        with serving(arguments.checkout, folder) as client:
            expected = work(client)
        with tarfile.open(HERE / f"{arguments.format}.tar.xz", "x:xz") as archive:
            archive.add(Path(folder, "server"), "server", filter=without_snapshots)
    text = json.dumps(expected, indent=1, ensure_ascii=False) + "\n"
    (HERE / f"{arguments.format}.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
