"""A monolingual file on disk: its bytes as text, its outline, and the way back to bytes."""

from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import extension
from seq2seq_online.formats.kinds import MONOLINGUAL, load
from seq2seq_online.formats.splicing import decoded
from seq2seq_online.monolingual.outline import Outline


class File:
    """It is UTF-8 unless it has a byte-order mark, or its format's module has `encoding(bytes)`.

    Such a module also has `UNENCODABLE`: the codec's error handler for what that cannot spell.
    """

    def __init__(self, path: Path, like: Path | None = None) -> None:
        """`like` is the file whose name gives the format, if not this one."""
        self.path, self._format = path, load(MONOLINGUAL[extension(like or path)])
        declared = getattr(self._format, "encoding", lambda raw: "UTF-8")
        self.text = decoded(path, declared)
        self.content = self.text.content
        self.outline: Outline = self._format.parse(self.content, path)

    def encoded(self, content: str) -> bytes:
        """Edited content, saved as this file is. It is parsed first, so that none is broken."""
        if content != self.content:
            try:
                self._format.parse(content, Path("the result"))
            except CorpusError as error:
                reason = str(error).partition(". Mend ")[0]
                raise CorpusError(
                    f"{self.path}: its new text does not fit in, so nothing was written ({reason})."
                    " Give the translation the source's anchors, entities and layout."
                ) from None
        return self.text.encoded(content, getattr(self._format, "UNENCODABLE", "strict"))
