"""From DATA (a file, a folder or a prefix) to pairs."""

import glob
from collections.abc import Iterator
from pathlib import Path

from seq2seq_online.corpus import aligned
from seq2seq_online.corpus.files import extension
from seq2seq_online.corpus.formats import FORMATS, format_of
from seq2seq_online.corpus.units import Languages, Pair
from seq2seq_online.errors import CorpusError


def check_data(data: str | Path) -> None:
    """Raises CorpusError unless `data` is a file of a known format, a folder or a prefix."""
    path = Path(data)
    if path.is_dir() or _is_known(path) or any(path.parent.glob(f"{glob.escape(path.name)}.*")):
        return
    problem = "unknown format" if path.exists() else "no such file, folder or prefix"
    raise CorpusError(
        f"{path}: {problem}. Give a file ({', '.join(FORMATS)}), a folder, "
        "or the prefix of two line-aligned files (`train` for train.en and train.es)."
    )


def read_pairs(data: str | Path, languages: Languages) -> list[Pair]:
    """The pairs in document order, repeats included, without those that have a blank side."""
    return [pair for pair in read_segments(data, languages) if _has_text(pair)]


def read_segments(data: str | Path, languages: Languages) -> list[Pair]:
    """As `read_pairs`, but keeps the rows of a table or line-aligned corpus with a blank side."""
    check_data(data)
    pairs = list(_read(Path(data), languages))
    if not any(map(_has_text, pairs)):
        raise CorpusError(
            f"{data}: no usable {'-'.join(languages)} pair. "
            "Check the languages, and that both sides have text."
        )
    return pairs


def _read(path: Path, languages: Languages) -> Iterator[Pair]:
    if _is_known(path):
        yield from format_of(path).read(path, languages)
    elif path.is_dir():
        for file in sorted(path.rglob("*")):
            if any(part.startswith(".") for part in file.relative_to(path).parts):
                continue
            name = file.name.removesuffix(".gz")
            if _is_known(file):
                yield from _read(file, languages)
            elif file.is_file() and name.endswith(f".{languages[0]}"):
                yield from aligned.read(file.with_name(Path(name).stem), languages)
    else:
        yield from aligned.read(path, languages)


def _is_known(path: Path) -> bool:
    return extension(path) in FORMATS and path.is_file()


def _has_text(pair: Pair) -> bool:
    return bool(pair.source.strip() and pair.target.strip())
