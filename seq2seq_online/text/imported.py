"""The vocabulary of a model that was trained elsewhere, rewritten with this package's ids.

Each side becomes a SentencePiece model that cuts text as the original did, but has bytes to fall
back on and knows the slots. The source's keeps the original's normalisation. The target's has
none, so that any post-edit can be spelt.
"""

import functools
import re
import sys
from collections.abc import Iterable
from typing import Any

import sentencepiece
import tensorflow as tf
from sentencepiece import sentencepiece_model_pb2

from seq2seq_online.pretrained.checkpoint import NativeVocabulary
from seq2seq_online.text import slots
from seq2seq_online.text.subwords import END, MARK_ESCAPE, PAD, SPACE_MARK, START, UNKNOWN
from seq2seq_online.text.tokenizer import Tokenizer

_Model = sentencepiece_model_pb2.ModelProto  # type: ignore[attr-defined]
_Piece = _Model.SentencePiece
_SPECIAL = {PAD: "<pad>", UNKNOWN: "<unk>", START: "<s>", END: "</s>"}
_BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
# The search cuts the vocabulary into equal blocks. With an odd count of these, the rows of the
# softmax's matrix don't all compete for the same lines of a processor's cache.
_BLOCK = 64
# Each gets an id of its own if the model lacks it: the letters and punctuation of Europe, and the
# punctuation of Chinese and Japanese, which was made plain in what models were trained on.
_USUAL = [
    *map(chr, (*range(0xA0, 0x180), *range(0x218, 0x21C), *range(0x2010, 0x2027), 0x202F, 0x2009)),
    *"、。《》！（），：；？",
]
# What models were shown in place of typography that they lack.
_PLAIN = {
    fancy: plain
    for plain, forms in {"'": "‘’‚", '"': "“”„«»《》", "-": "‐‑–—", ",": "、", ".": "。"}.items()
    for fancy in forms
}
_RESERVED = re.compile(f"[\0{slots.SLOTS}{slots.HINT_MARK}{MARK_ESCAPE}]")


class SourceTokenizer(Tokenizer):
    """Normalises as the model's own did, so it is not lossless."""

    def tokenize(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        pieces = self._sentencepiece.tokenize(text)
        return pieces.to_tensor(PAD), tf.cast(pieces.row_lengths(), tf.int32)


class SharedIds:
    """One numbering for both sides.

    In order: the special symbols and bytes, the model's own pieces, the usual characters that it
    lacks, and each slot with a space before it. Only the source goes on, with the hinted slots.
    """

    def __init__(self, source: NativeVocabulary, target: NativeVocabulary) -> None:
        self._source, self._target = source, target
        self.source_names = _names(source)
        self.target_names = _names(target)
        # Marian's two sides share their rows, but each was trained only on its own pieces.
        self.source_pieces, self.target_pieces = _cut_into(source), _cut_into(target)
        own = dict.fromkeys([*_SPECIAL.values(), *_BYTES, *self.target_names, *self.source_names])
        self.lacking = [character for character in _USUAL if character not in own]
        self.names = [*own, *self.lacking, *(SPACE_MARK + slot for slot in slots.SLOTS)]
        spare = (_BLOCK - len(self.names)) % (2 * _BLOCK)
        self.names += [f"{slots.HINT_MARK}spare {number}" for number in range(spare)]
        self.size = len(self.names)  # of the target's vocabulary, and of the embeddings
        self.names += [
            space + slots.hinted(slot, hint)
            for slot in slots.HINTED
            for hint in slots.HINTS
            for space in (SPACE_MARK, "")
        ]
        self.ids = {name: number for number, name in enumerate(self.names)}
        self.ids |= {slot: self.ids[_BYTES[ord(slot)]] for slot in slots.SLOTS}

    def vocabularies(self, unspaced: Iterable[str]) -> tuple[bytes, bytes]:
        """The two SentencePiece models. The slots in `unspaced` never take the space before."""
        barred = tuple(SPACE_MARK + slot for slot in unspaced)
        source = self._model(self._source, self.source_names, self.names, barred)
        source.normalizer_spec.precompiled_charsmap = _compiled(self._source_rules)
        source.normalizer_spec.add_dummy_prefix = True
        source.normalizer_spec.remove_extra_whitespaces = True
        target = self._model(self._target, self.target_names, self.names[: self.size], barred)
        target.normalizer_spec.precompiled_charsmap = _compiled({SPACE_MARK: MARK_ESCAPE})
        return source.SerializeToString(), target.SerializeToString()

    def plain(self, character: str) -> str:
        """The piece that the model would have been shown for it, if there is one."""
        return self._source_rules.get(character, character).replace(" ", SPACE_MARK)

    @functools.cached_property
    def _source_rules(self) -> dict[str, str]:
        original = sentencepiece.SentencePieceNormalizer(model_proto=self._source.sentencepiece)
        has_rules = _parsed(self._source.sentencepiece).normalizer_spec.precompiled_charsmap
        rules = dict(original.decompile()) if has_rules else {}
        known = self.source_pieces
        rules |= {fancy: plain for fancy, plain in _PLAIN.items() if fancy not in known}
        return {old: new for old, new in rules.items() if not _RESERVED.search(old)}

    def _model(
        self, native: NativeVocabulary, own: list[str], names: list[str], barred: tuple[str, ...]
    ) -> Any:
        original = _parsed(native.sentencepiece)
        scores = {p.piece: p.score for p in original.pieces if p.type == _Piece.NORMAL}
        whole = {p.piece for p in original.pieces if p.type == _Piece.USER_DEFINED}
        lowest, has_row = min(scores.values()), set(own)

        def kind(name: str) -> int:
            if name == _SPECIAL[UNKNOWN]:
                return _Piece.UNKNOWN
            if name in _SPECIAL.values() or name.startswith(slots.HINT_MARK):
                return _Piece.CONTROL
            if re.fullmatch("<0x[0-9A-F]{2}>", name):
                return _Piece.BYTE
            if _RESERVED.search(name):
                return _Piece.UNUSED if name.startswith(barred) else _Piece.USER_DEFINED
            if name in whole and name in has_row:
                return _Piece.USER_DEFINED
            is_cut = (name in scores and name in has_row) or len(name) == 1
            return _Piece.NORMAL if is_cut else _Piece.UNUSED

        model = _Model()
        model.trainer_spec.model_type = original.trainer_spec.model_type
        model.trainer_spec.byte_fallback = True
        model.normalizer_spec.add_dummy_prefix = False
        model.normalizer_spec.remove_extra_whitespaces = False
        for name in names:
            model.pieces.add(piece=name, score=scores.get(name, lowest), type=kind(name))
        return model


def readable_letters(source_vocabulary: bytes) -> set[str]:
    """Those that the model has an id for, once it has normalised them."""
    processor = sentencepiece.SentencePieceProcessor(model_proto=source_vocabulary)
    known = set(processor.id_to_piece(list(range(len(processor)))))
    letters = filter(str.isalpha, map(chr, range(0x80, sys.maxunicode // 8)))
    return {letter for letter in letters if set(processor.normalize(letter)) <= known}


def _names(native: NativeVocabulary) -> list[str]:
    """A different name for each row. One that is no text to us starts with HINT_MARK."""
    taken = {*_SPECIAL.values(), *_BYTES, ""}
    names = []
    for row, piece in enumerate(native.pieces):
        is_text = piece not in taken and not _RESERVED.search(piece)
        names.append(piece if is_text else f"{slots.HINT_MARK}row {row}")
        taken.add(piece)
    names[native.end], names[native.unknown] = _SPECIAL[END], _SPECIAL[UNKNOWN]
    return names


def _cut_into(native: NativeVocabulary) -> set[str]:
    """The pieces that have a row, and that this side's text can be cut into."""
    return {each.piece for each in _parsed(native.sentencepiece).pieces} & {*native.pieces}


def _parsed(model: bytes) -> Any:
    return _Model.FromString(model)


def _compiled(rules: dict[str, str]) -> bytes:
    sentencepiece.set_min_log_level(2)
    normalizer = sentencepiece.SentencePieceNormalizer(norm_map=list(rules.items()))
    return _parsed(normalizer.serialized_model_proto()).normalizer_spec.precompiled_charsmap
