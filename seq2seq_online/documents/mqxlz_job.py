"""An XLIFF job inside memoQ's zip, whose other members go back as they came."""

import re
from pathlib import Path

from seq2seq_online.documents import xliff_job
from seq2seq_online.formats import mqxlz
from seq2seq_online.formats.units import Languages


class Document(xliff_job.Document):
    SIGN = re.compile(rb"\APK")

    def _read(self, path: Path) -> bytes:
        self._members = mqxlz.unpack(path)
        return self._members[mqxlz.DOCUMENT]

    def to_bytes(self, languages: Languages) -> bytes:
        return mqxlz.pack(self._members | {mqxlz.DOCUMENT: super().to_bytes(languages)})
