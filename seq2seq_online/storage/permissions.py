"""Keeps what holds users' text from the other accounts of a machine."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def make_private(path: Path, group_may_read: bool = False) -> None:
    """Takes other accounts' rights to `path` away, and to all that is in it if it is a folder."""
    taken = stat.S_IRWXO | (stat.S_IWGRP if group_may_read else stat.S_IRWXG)
    for each in [path, *(inner for inner in path.rglob("*") if not inner.is_symlink())]:
        # It may be missing, another account's, or on a file system without permissions.
        with suppress(OSError):
            if (mode := each.stat().st_mode) & taken:
                each.chmod(mode & ~taken)


@contextmanager
def written_privately(*outputs: Path) -> Iterator[None]:
    """For a verb that writes these files. It changes the umask, which all threads share."""
    usual = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(usual)
    for file in outputs:
        if file.is_file():  # one that was there already has kept its mode
            make_private(file)
