import gzip
import io

import pytest
from starlette.datastructures import UploadFile

from seq2seq_online.errors import CorpusError
from seq2seq_online.server.incoming.uploads import uploaded
from seq2seq_online.server.replies import RequestError


def content_of(name, content, **fields):
    return uploaded({"file": UploadFile(io.BytesIO(content), filename=name), **fields}, "file")[1]


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("Sí\r\nNo\r\n".encode("utf-16"), "Sí\r\nNo\r\n"),
        ("Sí\rNo\r".encode(), "Sí\nNo\n"),
        ("Sí\rNo\nYa".encode(), "Sí\rNo\nYa"),
    ],
)
def test_a_text_document_is_kept_as_utf_8_with_lf(sent, kept):
    assert content_of("a.TXT", sent) == kept.encode()


def test_a_cut_utf_16_document_is_refused():
    with pytest.raises(CorpusError, match=r"a\.txt: the text is not UTF-16"):
        content_of("a.txt", "Sí".encode("utf-16")[:-1])


@pytest.mark.parametrize("pack", [gzip.compress, bytes])
def test_a_file_named_gz_is_unpacked_if_it_is_packed(pack):
    assert content_of("a.tmx.gz", pack(b"<tmx/>")) == b"<tmx/>"


@pytest.mark.parametrize(("name", "fields"), [("a.tmx.gz", {}), ("a", {"compression": "gzip"})])
def test_an_upload_that_unpacks_to_gigabytes_is_refused(name, fields):
    with pytest.raises(RequestError, match="unpacks to over"):
        content_of(name, gzip.compress(bytes(2**20)) * 2048, **fields)
