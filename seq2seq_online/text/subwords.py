"""Learns SentencePiece vocabularies that can spell any text."""

import io
import re
import tempfile
from collections.abc import Iterable

import sentencepiece

from seq2seq_online.errors import TrainingError
from seq2seq_online.text.slots import HINT_MARK, SLOTS

PAD, UNKNOWN, START, END = 0, 1, 2, 3
FIRST_BYTE = 4  # SentencePiece puts its 256 byte pieces after the special symbols
FIRST_SUBWORD = FIRST_BYTE + 256

SPACE_MARK = "\u2581"  # how SentencePiece writes a space
# A noncharacter as long in bytes as SPACE_MARK, which it replaces in text. It is kept out of
# every vocabulary, so that it always falls back to bytes.
MARK_ESCAPE = "\ufdd0"

_MOST_CHARACTERS = 1000  # SentencePiece skips a text of over 4,192 bytes
_NEVER_IN_A_SUBWORD = re.compile(f"[\0\r\n{SLOTS}{SPACE_MARK}{MARK_ESCAPE}{HINT_MARK}]")


def learn_subwords(texts: Iterable[str], size: int) -> bytes:
    """A serialised byte-pair model of at most `size` entries; a small corpus gives fewer."""
    model = io.BytesIO()
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as rules:
        print(f"{ord(SPACE_MARK):X}\t{ord(MARK_ESCAPE):X}", file=rules, flush=True)
        _train(texts, size, rules.name, model)
    return model.getvalue()


def _train(texts: Iterable[str], size: int, rules: str, model: io.BytesIO) -> None:
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(
                " " + _NEVER_IN_A_SUBWORD.sub(" ", text[:_MOST_CHARACTERS]) for text in texts
            ),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            pad_id=PAD,
            unk_id=UNKNOWN,
            bos_id=START,
            eos_id=END,
            # These four make it lossless. The tokenizer adds the leading space itself.
            byte_fallback=True,
            normalization_rule_tsv=rules,  # only the escape
            remove_extra_whitespaces=False,
            add_dummy_prefix=False,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        if needed := re.search(r"required_chars\. \d+ vs (\d+)", str(error)):
            raise TrainingError(
                f"vocabulary.size is {size}, but the corpus's characters alone need {needed[1]}. "
                "Raise it with --set=vocabulary.size=N."
            ) from error
        raise TrainingError(f"No subwords could be learnt from the corpus: {error}") from error


def spellings(model: bytes) -> list[bytes]:
    """The bytes of text that each id stands for; none for the special symbols."""
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    subwords = processor.id_to_piece(list(range(FIRST_SUBWORD, len(processor))))
    # Only an imported vocabulary has this mark: before a hint, or a name that is no text.
    subwords = [subword.partition(HINT_MARK)[0] for subword in subwords]
    return [
        *[b""] * FIRST_BYTE,
        *(bytes([byte]) for byte in range(256)),
        *(subword.replace(SPACE_MARK, " ").encode() for subword in subwords),
    ]
