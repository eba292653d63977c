"""memoQ's zip of an XLIFF file and the skeleton of its document."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import MIB, UNPACKED_BYTES, UNPACKED_RATIO, WHOLE_BYTES, read_whole
from seq2seq_online.formats.units import Languages, Unit
from seq2seq_online.formats.xliff import read_content

DOCUMENT = "document.mqxliff"


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    return read_content(unpack(path)[DOCUMENT], path, languages)


def unpack(path: Path) -> dict[str, bytes]:
    """The content of each member, by name."""
    content = read_whole(path)
    most = min(WHOLE_BYTES, max(UNPACKED_BYTES, UNPACKED_RATIO * len(content)))
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if DOCUMENT not in archive.namelist():
                raise CorpusError(f"{path}: has no {DOCUMENT} in it. Export it from memoQ again.")
            if sum(member.file_size for member in archive.infolist()) > most:
                raise CorpusError(
                    f"{path}: unpacks to over {most // MIB} MiB, which is the limit for its size. "
                    "Export it as .mqxliff, or in parts."
                )
            # Reading all of a member would unpack it before its stated size is looked at.
            return {
                each.filename: archive.open(each).read(each.file_size + 1)
                for each in archive.infolist()
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise CorpusError(
            f"{path}: not a whole zip file without a password. Export it from memoQ again."
        ) from error


def pack(members: dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()
