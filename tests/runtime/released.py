"""A server's folder that release 0.2.0 was killed in. tests/releases/killed/make.py made it."""

import tarfile
from pathlib import Path

RELEASES = Path(__file__).parents[1] / "releases"
EDITS = [
    ("doc:1", "Open the file.", "Abra el informe."),
    ("doc:2", "Save the file.", "Guarde el dibujo."),
    ("doc:3", "Print the panel.", "Imprima el recibo."),
]
UNDONE = "Close the menu.", "Cierre el mneú."
OF_MEMORY_2 = [("theirs", "Open the file.", "Abra el dibujo.")]


def unpack_killed(folder):
    with tarfile.open(RELEASES / "killed/0.2.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "killed"


def contents(folder):
    """Every file's bytes, but for SQLite's index of a log, which each reader makes again."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not path.name.endswith("-shm")}


def open_to_others(*paths):
    inside = [each for path in paths for each in [path, *path.rglob("*")]]
    return [path for path in inside if path.stat().st_mode & 0o077]
