"""Cutting a delimited file into cells, with or without a spreadsheet's quoting."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from pathlib import Path

from seq2seq_online.corpus.files import record_lines
from seq2seq_online.errors import CorpusError

Row = tuple[int, list[str]]  # the line on which it starts, and its cells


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


def is_quoted(lines: Iterable[str]) -> bool:
    """Whether a TSV file quotes its cells, as spreadsheets do and corpus tools do not."""
    parsed, raw = tee(lines)
    reader = csv.reader(parsed, delimiter="\t", strict=True)
    needed = needless = bare = False
    done = 0
    try:
        for cells in reader:
            record = list(islice(raw, reader.line_num - done))
            done = reader.line_num
            if len(record) > 1 and all(line.count("\t") == len(cells) - 1 for line in record):
                return False  # whole rows, which a quotation over several sentences would join
            text = "".join(record)
            for cell in filter(None, cells):
                if '"' + cell.replace('"', '""') + '"' not in text:
                    if '"' in cell:
                        return False
                    bare = True
                elif re.search('["\t\r\n]', cell):
                    needed = True
                elif "," not in cell:  # Excel quotes commas even between tabs
                    needless = True
    except csv.Error:
        return False
    return needed or not (needless and bare)
