"""Gettext catalogues: PO, and MO, its compiled form."""

import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polib

from seq2seq_online.corpus.files import extension, open_binary
from seq2seq_online.corpus.units import Languages, Pair
from seq2seq_online.errors import CorpusError


def read(path: Path, languages: Languages) -> Iterator[Pair]:
    for entry in _load(path):
        target = entry.msgstr_plural.get(0, "") if entry.msgid_plural else entry.msgstr
        usable = not entry.obsolete and "fuzzy" not in entry.flags
        if usable and entry.msgid.strip() and target.strip():
            yield Pair(entry.msgid, target)


def _load(path: Path) -> polib.POFile | polib.MOFile:
    with open_binary(path) as file:
        content = file.read()
    # polib cannot unpack gzip, and given a string it would also end lines at U+2028.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "catalogue")
        copy.write_bytes(content)
        try:
            return (polib.mofile if extension(path) == ".mo" else polib.pofile)(str(copy))
        except (OSError, ValueError, struct.error) as error:
            reason = str(error).replace(f"{copy} ", "")
            raise CorpusError(f"{path}: {reason}. Check it with `msgfmt -c`.") from error
