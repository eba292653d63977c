"""Gives each peer a virtualenv in the user's cache folder, with the packages in its NAME.txt."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from peers.worker import Worker

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "seq2seq-online-peers")
_ENVIRONMENT = {
    # The two settings that our own processes make for speed.
    "TF_ENABLE_ONEDNN_OPTS": "1",
    "GLIBC_TUNABLES": "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "PYTHONWARNINGS": "ignore",
    "PYTHONPATH": "",
}


def start_peer(name: str, python: str, kind: str, *arguments: Any) -> Worker:
    """Installs the peer first, with the interpreter `python`, unless that has been done."""
    folder, requirements = CACHE / name, HERE / f"{name}.txt"
    installed = folder / "installed.txt"  # written last, so an interrupted install is taken up
    if not installed.exists() or installed.read_bytes() != requirements.read_bytes():
        _install(python, folder, requirements)
        shutil.copyfile(requirements, installed)
    script = HERE / f"{name}.py"
    return Worker(folder / "bin/python", script, kind, *arguments, environment=_ENVIRONMENT)


def _install(python: str, folder: Path, requirements: Path) -> None:
    print(f"Installing {requirements} in {folder}", file=sys.stderr)
    pip = [folder / "bin/python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    try:
        for command in [python, "-m", "venv", folder], [*pip, "--requirement", requirements]:
            subprocess.run(command, stdout=sys.stderr, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(
            f"The install failed ({error}). It needs a package index, and Python 3.11, "
            "which --peer_python can name."
        )
