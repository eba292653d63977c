"""Hands an uploaded file to the readers, which take paths. Its own name never becomes one."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from starlette.datastructures import UploadFile

from seq2seq_online.errors import CorpusError
from seq2seq_online.formats.kinds import FORMATS
from seq2seq_online.server import limits
from seq2seq_online.server.replies import invalid, too_large


def uploaded(fields: dict[str, Any], field: str) -> tuple[str, bytes]:
    """The file's name, and its content, unpacked if `compression` says so."""
    upload, compression = fields.get(field), fields.get("compression")
    if not isinstance(upload, UploadFile):
        raise invalid(f"{field}: send a file, as multipart/form-data.")
    if compression not in (None, "gzip"):
        raise invalid("compression: give gzip, or leave it out.")
    name = (upload.filename or field).replace("\\", "/").rpartition("/")[2][-200:]
    try:
        file = gzip.GzipFile(fileobj=upload.file, mode="rb") if compression else upload.file
        content = file.read(limits.UPLOAD_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise CorpusError(f"{name}: not a whole gzip file ({error}). Compress it again.") from None
    if len(content) > limits.UPLOAD_BYTES:
        raise too_large(f"{name} unpacks to over {limits.UPLOAD_BYTES // 2**20} MiB. Split it.")
    return name, content


@contextmanager
def as_file(name: str, content: bytes, suffix: str) -> Iterator[Path]:
    """A temporary file, which errors call by `name`."""
    known = suffix if suffix in (*FORMATS, ".txt") else ""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"upload{known}")
        path.write_bytes(content)
        try:
            yield path
        except CorpusError as error:
            raise CorpusError(str(error).replace(str(path), name)) from None
