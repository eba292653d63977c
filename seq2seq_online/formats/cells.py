"""Cutting a delimited file into cells, with or without a spreadsheet's quoting."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import record_lines

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

# The module's own limit of 128 KB would make one long cell look like a fault in the quoting.
csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))


def plain_rows(path: Path) -> Iterator[Row]:
    for number, line in enumerate(record_lines(path), 1):
        yield number, line.rstrip("\r\n").split("\t")


def quoted_rows(path: Path, delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(
        record_lines(path), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise CorpusError(
                f"{path}, line {start}: a stray quotation mark or line break. "
                "Put the cell in quotation marks, and double those inside it."
            ) from error


def width(cells: list[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def is_quoted(lines: Iterable[str]) -> bool:
    """Whether a TSV file quotes its cells, as spreadsheets do and corpus tools do not.

    Every row has a say, so that one odd row cannot change how the others are read.
    """
    rows, signs = 0, Counter[str]()
    for found in _signs_of_each_row(lines):
        rows += bool(found)
        for sign in found:
            signs[sign] += 1
    if signs["all quoted"] > max(1, rows / 2):
        return True
    if not signs["stray"]:
        has_bare = signs["bare"] or signs["bare comma"]
        return bool(signs["needed"]) or not (signs["needless"] and has_bare)
    like_excel = not (signs["needless"] or signs["bare comma"])  # it quotes commas between tabs too
    return signs["needed"] >= signs["stray"] or (like_excel and signs["comma"] > signs["stray"])


def _signs_of_each_row(lines: Iterable[str]) -> Iterator[set[str]]:
    """What quotation marks do in each row. They are `stray` where no spreadsheet would put them."""
    parsed, raw = tee(lines)
    reader = csv.reader(parsed, delimiter="\t", strict=True)
    while True:
        done = reader.line_num
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        record = list(islice(raw, reader.line_num - done))
        if cells is None or _joins_rows(record, cells):
            yield {"stray"}
            continue
        text = "".join(record)
        if '"' not in text:  # for speed
            yield {"bare comma" if "," in text else "bare"} if text.strip() else set()
            continue
        signs = {_sign(cell, text) for cell in cells if cell and not cell.isdigit()}
        if signs and signs <= {"needed", "comma", "needless"}:
            signs.add("all quoted")
        yield {"stray"} if "stray" in signs else signs


def _joins_rows(record: list[str], cells: list[str]) -> bool:
    """Whether these are whole rows, which a quotation over several sentences has joined."""
    tabs = {line.count("\t") for line in record}
    return len(record) > 1 and len(tabs) == 1 and tabs.pop() >= len(cells) - 1


def _sign(cell: str, record: str) -> str:
    if '"' + cell.replace('"', '""') + '"' not in record:
        return "stray" if '"' in cell else "bare comma" if "," in cell else "bare"
    if re.search('["\t\r\n]', cell):
        return "needed"
    return "comma" if "," in cell else "needless"
