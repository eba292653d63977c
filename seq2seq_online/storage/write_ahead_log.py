"""Checks the `-wal` file that a killed process of release 0.2 or earlier left beside a database.

Those releases kept their latest commits in SQLite's write-ahead log alone. SQLite reads a log up
to its first bad byte, takes that for the end, and then deletes it. So the log is checked here
before SQLite sees it. It is a header and then frames, each a page with a running checksum. The
`-shm` file beside it counts the frames that were committed.
"""

import struct
from pathlib import Path
from typing import NamedTuple

_HEADER, _FRAME_HEADER = 32, 24  # bytes
_BYTE_ORDERS = {b"\x37\x7f\x06\x82": "<", b"\x37\x7f\x06\x83": ">"}  # by the log's first bytes


class _Index(NamedTuple):
    """What the `-shm` file says."""

    salt: bytes  # marks the frames of the current log: older ones are overwritten, not removed
    committed: int
    copied: int  # frames that the database itself has too


def is_whole(database: Path) -> bool:
    """Whether nothing shows that a commit is lost. True of a database that keeps no log."""
    index, log = _index(_content(database, "-shm")), _content(database, "-wal")
    if not log:
        return index is None or index.committed <= index.copied
    order = _BYTE_ORDERS.get(log[:4])
    if not order or len(log) < _HEADER or _checksum(log[:24], bytes(8), order) != log[24:32]:
        return False
    committed, has_remains = _scan(log, order)
    if index and index.salt == log[16:24] and committed <= index.committed:
        return committed == index.committed  # any remains were never acknowledged
    return not has_remains


def _scan(log: bytes, order: str) -> tuple[int, bool]:
    """How many frames SQLite would use, and whether parts of later commits follow them."""
    size = _FRAME_HEADER + int.from_bytes(log[8:12])
    salt, checksum = log[16:24], log[24:32]
    committed = written = 0
    unbroken = True
    for number, start in enumerate(range(_HEADER, len(log), size), 1):
        frame = log[start : start + size]
        if len(frame) < size:
            return committed, True
        is_current, follows = frame[8:16] == salt, False
        if unbroken:
            checksum = _checksum(frame[:8] + frame[_FRAME_HEADER:], checksum, order)
            follows = checksum == frame[16:24]
        unbroken = is_current and follows
        if is_current or follows:
            written = number
        if unbroken and any(frame[4:8]):  # only a commit's last frame gives the database's size
            committed = number
    return committed, written > committed


def _checksum(content: bytes, previous: bytes, order: str) -> bytes:
    first, second = struct.unpack(">II", previous)
    for one, other in struct.iter_unpack(f"{order}II", content):
        first = (first + one + second) & 0xFFFFFFFF
        second = (second + other + first) & 0xFFFFFFFF
    return struct.pack(">II", first, second)


def _index(content: bytes) -> _Index | None:
    """None unless the two copies of its header agree."""
    if len(content) < 100 or content[:48] != content[48:96] or not any(content[:48]):
        return None
    committed, salt, copied = struct.unpack_from("=16xI12x8s56xI", content)
    return _Index(salt, committed, copied)


def _content(database: Path, suffix: str) -> bytes:
    try:
        return Path(f"{database}{suffix}").read_bytes()
    except FileNotFoundError:
        return b""
