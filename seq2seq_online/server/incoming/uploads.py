"""Hands an uploaded file to the readers, which take paths. Its own name never becomes one."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from starlette.datastructures import UploadFile

from seq2seq_online.corpus import Report
from seq2seq_online.errors import CorpusError
from seq2seq_online.files import check_is_text, encoding_of
from seq2seq_online.formats.kinds import FILLED, FORMATS, GLOSSARIES
from seq2seq_online.server import limits
from seq2seq_online.server.replies import invalid, too_large

_GZIP = b"\x1f\x8b"


def uploaded(fields: dict[str, Any], field: str) -> tuple[str, bytes]:
    """The file's name, and its content, unpacked if `compression` or the name says so."""
    upload, compression = fields.get(field), fields.get("compression")
    if not isinstance(upload, UploadFile):
        raise invalid(f"{field}: send a file, as multipart/form-data.")
    if compression not in (None, "gzip"):
        raise invalid("compression: give gzip, or leave it out.")
    name = (upload.filename or field).replace("\\", "/").rpartition("/")[2][-200:]
    name = name.replace("%22", '"')  # as browsers spell it in a form
    upload.file.seek(0)  # it may have been read for another language pair
    is_packed = compression or (name.lower().endswith(".gz") and upload.file.read(2) == _GZIP)
    upload.file.seek(0)
    try:
        file = gzip.GzipFile(fileobj=upload.file, mode="rb") if is_packed else upload.file
        content = file.read(limits.UPLOAD_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise CorpusError(f"{name}: not a whole gzip file ({error}). Compress it again.") from None
    if len(content) > limits.UPLOAD_BYTES:
        raise too_large(f"{name} unpacks to over {limits.UPLOAD_BYTES // 2**20} MiB. Split it.")
    return name, _as_plain_text(name, content) if name.lower().endswith(".txt") else content


def _as_plain_text(name: str, content: bytes) -> bytes:
    """In UTF-8 with LF or CRLF, which is how a stored document is counted and searched."""
    check_is_text(content, name)
    if encoding_of(content) == "UTF-16":
        try:
            content = content.decode("UTF-16").encode()
        except UnicodeDecodeError:
            raise CorpusError(f"{name}: the text is not UTF-16. Save it as UTF-8.") from None
    inside = content.rstrip(b"\r\n")
    ends_in_cr = b"\r" in inside and b"\n" not in inside
    return inside.replace(b"\r", b"\n") + b"\n" if ends_in_cr else content


def suffix_of(name: str) -> str:
    """That of the file as `uploaded` gives it, which is unpacked."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


@contextmanager
def as_file(name: str, content: bytes, suffix: str, report: Report | None = None) -> Iterator[Path]:
    """A temporary file, which errors and `report` call by `name`."""
    known = suffix if suffix in (*FILLED, *FORMATS, *GLOSSARIES, ".txt") else ""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"upload{known}")
        path.write_bytes(content)
        try:
            yield path
        except CorpusError as error:
            raise CorpusError(str(error).replace(str(path), name)) from None
        for places in report.places.values() if report else ():
            places[:] = [place.replace(str(path), name) for place in places]
