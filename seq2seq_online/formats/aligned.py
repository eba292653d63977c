"""Line-aligned corpora: `PREFIX.en` beside `PREFIX.es`, each gzipped or not."""

import glob
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import extension, is_gzipped, read_lines, write_packed
from seq2seq_online.formats.languages import best_matches
from seq2seq_online.formats.rows import row
from seq2seq_online.formats.units import Languages, Translation, Unit


def prefix_of(path: Path) -> Path:
    return (path.with_suffix("") if is_gzipped(path) else path).with_suffix("")


def files_of(prefix: Path) -> list[Path]:
    found = prefix.parent.glob(f"{glob.escape(prefix.name)}.*")
    return sorted(path for path in found if prefix_of(path) == prefix and path.is_file())


def is_side(path: Path, languages: Languages) -> bool:
    return any(best_matches([extension(path)[1:]], languages))


def sides(prefix: Path, languages: Languages) -> list[Path]:
    """The source file and the target file."""
    files = files_of(prefix)
    codes = [extension(file)[1:] for file in files]
    chosen = []
    for language, matches in zip(languages, best_matches(codes, languages), strict=True):
        if not matches:
            raise CorpusError(
                f"{prefix}.{language}[.gz]: no such file. Check the path and the languages."
            )
        if len({codes[index] for index in matches}) > 1:
            raise CorpusError(
                f"{files[matches[0]]} and {files[matches[-1]]} are both {language}. "
                "Give the full code of the one to read."
            )
        chosen.append(files[matches[0]])  # sorted, so plain comes before gzipped
    return chosen


def read(prefix: Path, languages: Languages) -> Iterator[Unit]:
    source_path, target_path = sides(prefix, languages)
    sources = targets = 0  # the last line of each that has text
    is_uneven = False
    lines = zip_longest(read_lines(source_path), read_lines(target_path))
    for number, (source, target) in enumerate(lines, 1):
        sources = number if source and not source.isspace() else sources
        targets = number if target and not target.isspace() else targets
        is_uneven = source is None or target is None
        if not is_uneven:
            yield row(source, target, f"{prefix}, line {number}")
    if is_uneven and sources != targets:
        raise CorpusError(
            f"{source_path} has {sources} lines but {target_path} has {targets}. "
            "Give one translation a line; look for a stray or missing line break."
        )


def outputs(prefix: Path, languages: Languages) -> list[Path]:
    """The two files to write; the prefix `train.gz` asks for `train.en.gz` and `train.es.gz`."""
    stem, packing = (prefix.with_suffix(""), ".gz") if is_gzipped(prefix) else (prefix, "")
    return [Path(f"{stem}.{language}{packing}") for language in languages]


def write(pairs: Iterable[Translation], prefix: Path, languages: Languages) -> None:
    source_path, target_path = outputs(prefix, languages)
    with write_packed(source_path) as sources, write_packed(target_path) as targets:
        for pair in pairs:
            for file, text in zip((sources, targets), pair[:2], strict=True):
                file.write(re.sub(r"[\r\n]+", " ", text).encode() + b"\n")
