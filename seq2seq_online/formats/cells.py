"""Cutting a delimited file into cells, with or without a spreadsheet's quoting."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import LINE_CHARACTERS, decoded_lines, split_at_cr

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

MOST_COLUMNS = 16_384  # as in Excel
_FORMULA = re.compile(r"['\s\0-\x1f\u200b-\u200f\ufeff]*[=+\-@\uff1d\uff0b\uff0d\uff20]")

# The module's own limit of 128 KB would make one long cell look like a fault in the quoting.
csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))


def plain_rows(path: Path, delimiter: str) -> Iterator[Row]:
    for number, line in enumerate(_lines(path, delimiter), 1):
        yield number, _within_limit(line.rstrip("\r\n").split(delimiter), path, number)


def quoted_rows(path: Path, delimiter: str) -> Iterator[Row]:
    for number, record, cells in _records(path, delimiter, skipinitialspace=True, strict=True):
        if cells is None:
            is_long = sum(map(len, record)) > LINE_CHARACTERS
            length = f", or a row over the limit of {LINE_CHARACTERS:,} characters" * is_long
            raise CorpusError(
                f"{path}, line {number}: a stray quotation mark{length}. "
                "Put the cell in quotation marks, and double those inside it."
            )
        yield number, _within_limit(cells, path, number)


def trial_rows(path: Path, delimiter: str) -> Iterator[Row]:
    """As `quoted_rows`, for a delimiter that may be the wrong one, so no row is a fault."""
    strict = delimiter == "|"  # which is more often text, as in `"File|Open","Archivo|Abrir"`
    for number, _, cells in _records(path, delimiter, skipinitialspace=True, strict=strict):
        yield number, (cells or [])[:MOST_COLUMNS]
        if cells and any(cells[MOST_COLUMNS:]):
            return


def width(cells: list[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    count = len(cells)
    if count > 20:  # for speed: a sheet may be padded to its last column
        count = len(bytes(map(bool, cells)).rstrip(b"\0"))
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def filled(cells: list[str]) -> list[str]:
    return list(filter(str.strip, filter(None, cells)))


def guarded(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def is_quoted(path: Path, delimiter: str) -> bool:
    """Whether cells between tabs or bars are quoted, as by spreadsheets and not by corpus tools.

    Every row has a say, so that one odd row cannot change how the others are read.
    """
    rows, signs = 0, Counter[str]()
    for found in _signs_of_each_row(path, delimiter):
        rows += bool(found)
        for sign in found:
            signs[sign] += 1
    if not signs["any"]:
        return False
    if signs["all quoted"] > max(1, rows / 2):
        return True
    if not signs["stray"]:
        has_bare = signs["bare"] or signs["bare comma"]
        return bool(signs["needed"]) or not (signs["needless"] and has_bare)
    like_excel = not (signs["needless"] or signs["bare comma"])  # it quotes commas between tabs too
    return signs["needed"] >= signs["stray"] or (like_excel and signs["comma"] > signs["stray"])


def _within_limit(cells: list[str], path: Path, number: int) -> list[str]:
    if len(cells) <= MOST_COLUMNS:
        return cells
    if "".join(cells[MOST_COLUMNS:]).strip():
        raise CorpusError(
            f"{path}, line {number}: over {MOST_COLUMNS:,} columns, which is the limit. "
            "Give one pair a row."
        )
    return cells[:MOST_COLUMNS]


def _lines(path: Path, delimiter: str = "") -> Iterator[str]:
    """Lines that may end in CR among others that do not, if each part has `delimiter`."""
    for line in decoded_lines(path):
        if "\r" in line.rstrip("\r\n"):
            parts = list(filter(None, split_at_cr(line)))
            if all(delimiter in part for part in parts):
                yield from parts
                continue
        yield line


def _records(
    path: Path, delimiter: str, **dialect: Any
) -> Iterator[tuple[int, list[str], list[str] | None]]:
    """Each row's number, lines and cells: None if its quoting is broken or runs past the limit."""

    lines, number, length = _lines(path), 1, 0

    def next_line() -> str | None:
        nonlocal length
        if not length:  # the row's first, which has been read already
            length = len(record[0])
            return record[0]
        if (following := next(lines, None)) is not None:
            record.append(following)
            if (length := length + len(following)) > LINE_CHARACTERS:
                raise csv.Error
        return following

    reader = csv.reader(iter(next_line, None), delimiter=delimiter, **dialect)
    for line in lines:
        record, length = [line], 0
        cells: list[str] | None
        if '"' not in line:  # for speed
            cells = line.rstrip("\r\n").split(delimiter)
        else:
            try:
                cells = next(reader)
            except csv.Error:
                cells = None
        yield number, record, cells
        number += len(record)


def _signs_of_each_row(path: Path, delimiter: str) -> Iterator[set[str]]:
    """What quotation marks do in each row. They are `stray` where no spreadsheet would put them."""
    for number, record, cells in _records(path, delimiter, strict=True):
        if cells is None or _joins_rows(record, cells, delimiter):
            yield {"any", "stray"}
            continue
        text = "".join(record)
        if '"' not in text:  # for speed
            yield {"bare comma" if "," in text else "bare"} if text.strip() else set()
            continue
        signs = set(_signs(_within_limit(cells, path, number), text, delimiter))
        if signs and signs <= {"needed", "comma", "needless"}:
            signs.add("all quoted")
        yield {"any", *(["stray"] if "stray" in signs else signs)}


def _joins_rows(record: list[str], cells: list[str], delimiter: str) -> bool:
    """Whether these are whole rows, which a quotation over several sentences has joined."""
    if len(record) == 1:
        return False
    counts = {line.count(delimiter) for line in record}
    return len(counts) == 1 and counts.pop() >= len(cells) - 1


def _signs(cells: list[str], record: str, delimiter: str) -> Iterator[str]:
    start = 0
    for cell in cells:
        has_quotes = record.startswith('"', start)
        start += len(cell) + 1 + (2 + cell.count('"') if has_quotes else 0)
        if not cell or cell.isdigit():
            continue
        if not has_quotes:
            yield "stray" if '"' in cell else "bare comma" if "," in cell else "bare"
        elif any(sign in cell for sign in ('"', delimiter, "\r", "\n")):
            yield "needed"
        else:
            yield "comma" if "," in cell else "needless"
