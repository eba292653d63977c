"""Stores a server's folder as a kill left it, with its latest commits in `-wal` files alone.

Release 0.2.0 was the last to keep such files. With that release on PYTHONPATH, run this file.
"""

import os
import signal
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).parent


def work(folder):
    from seq2seq_online import Translator
    from seq2seq_online.server.store.records import Records

    model, state = folder / "export", folder / "killed"
    with Translator.load(model, state) as earlier:  # closed, so this is in the database itself
        earlier.learn("Open the file.", "Abra el informe.", id="doc:1")
    default, second = Translator.load(model, state), Translator.load(model, state / "memories/2")
    (wrong,) = default.learn_all([("Close the menu.", "Cierre el mneú.")])
    default.undo(wrong.id)
    default.learn("Save the file.", "Guarde el dibujo.", id="doc:2")
    default.learn("Print the panel.", "Imprima el recibo.", id="doc:3")
    second.learn("Open the file.", "Abra el dibujo.", id="theirs")
    records = Records(state)
    records("INSERT INTO memories (name) VALUES ('Printers')")
    text = b"Open the file.\nSave the file.\nPrint the panel.\n"
    records("INSERT INTO documents VALUES ('doc', 1, 'guide.txt', 3, ?)", text)
    for edit in default.history():
        records("INSERT INTO segments VALUES (?, 'doc', ?, ?, '')", *edit[:3])
    os.kill(os.getpid(), signal.SIGKILL)


def main():
    with tempfile.TemporaryDirectory() as name:
        with tarfile.open(HERE.parent / "0.2.0.tar.xz") as archive:
            archive.extractall(name, filter="data")
        assert subprocess.run([sys.executable, __file__, name]).returncode == -signal.SIGKILL
        with tarfile.open(HERE / "0.2.0.tar.xz", "x:xz") as archive:
            archive.add(Path(name, "killed"), "killed")


if __name__ == "__main__":
    work(Path(sys.argv[1])) if sys.argv[1:] else main()
