"""A side's pieces, in the order of the model's rows."""

import re
from collections.abc import Mapping
from typing import Any

from sentencepiece import SentencePieceProcessor

from seq2seq_online.pretrained.checkpoint import NativeVocabulary
from seq2seq_online.pretrained.sources import ModelFiles

LANGUAGE_TAG = re.compile(r">>([\w-]+)<<")
_NO_TEXT = ("</s>", "<unk>", "<s>", "<pad>")


def read_sentencepiece(files: ModelFiles, name: str) -> SentencePieceProcessor:
    processor = SentencePieceProcessor()
    with files.reading(name):
        model = files.path(name).read_bytes()
    try:
        processor.load_from_serialized_proto(model)
    except (RuntimeError, ValueError, OSError) as error:
        raise files.damaged(name, "not a SentencePiece model") from error
    return processor


def in_row_order(files: ModelFiles, name: str, ids: Mapping[str, Any], rows: int) -> list[str]:
    """The entries of Marian's vocabulary file `name`, with "" for a row that has none."""
    entries = [""] * rows
    for piece, row in ids.items():
        if type(row) is not int or not 0 <= row < rows:
            raise files.damaged(name, f"{piece!r} has the id {row!r}, in a model of {rows} rows")
        if entries[row]:
            raise files.damaged(name, f"{entries[row]!r} and {piece!r} have the same id")
        entries[row] = piece
    for needed in "</s>", "<unk>":
        if needed not in ids:
            raise files.damaged(name, f"it lacks {needed}")
    return entries


def marian_vocabulary(files: ModelFiles, cutter: str, entries: list[str]) -> NativeVocabulary:
    return NativeVocabulary(
        read_sentencepiece(files, cutter).serialized_model_proto(),
        ["" if entry in _NO_TEXT or LANGUAGE_TAG.fullmatch(entry) else entry for entry in entries],
        end=entries.index("</s>"),
        unknown=entries.index("<unk>"),
    )
