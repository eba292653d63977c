"""CSV and TSV: two columns, or any number under a header that names the languages."""

import codecs
import csv
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import extension, record_lines, write_packed
from seq2seq_online.formats.cells import Row, is_quoted, plain_rows, quoted_rows, width
from seq2seq_online.formats.contexts import field_name
from seq2seq_online.formats.headers import find_columns
from seq2seq_online.formats.layout import TOP_ROWS, Layout, laid_out
from seq2seq_online.formats.path_languages import other_language
from seq2seq_online.formats.rows import row, row_by_roles
from seq2seq_online.formats.spool import Spool
from seq2seq_online.formats.units import Languages, Reason, Skip, Translation, Unit

# An apostrophe keeps a spreadsheet from running a cell as a formula. Other people's text may
# start with one ('--help' lists...), so it is taken off only under the header written here.
_FORMULA = re.compile(r"'*[=+\-@]")
_OWN_HEADER = re.compile(r"source \([\w-]+\)([\t,;])target \([\w-]+\)(\1context)?\s*")
# Weblate's way with such a cell is to put it between apostrophes, and to escape its bars.
_WEBLATES_FORMULA = re.compile(r"'((?:[=+\-@%]|\\\|).*)'", re.DOTALL)


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    other = other_language(path, languages)
    for place, cells, layout in laid_out(_rows(path, languages), path, languages):
        if layout is None:
            yield Skip(Reason.HEADING, place)
        elif not width(cells):
            yield row("", "", place)
        else:
            source, target, fields = _taken_apart(cells, layout, place, languages)
            if layout.columns.by_language:
                yield row(source, target, place, fields)
            else:
                yield row_by_roles(source, target, place, fields, languages, other)


def write(pairs: Iterable[Translation], path: Path, languages: Languages) -> None:
    rows: Spool[list[str]] = Spool((json.dumps(pair).encode() for pair in pairs), json.loads)
    width = 3 if any(context for _, _, context in rows) else 2
    with write_packed(path) as file:
        # Without a byte-order mark, Excel garbles the accents.
        text = codecs.getwriter("utf-8-sig")(file)
        writer = csv.writer(text, delimiter="\t" if extension(path) == ".tsv" else ",")
        writer.writerow([f"source ({languages[0]})", f"target ({languages[1]})", "context"][:width])
        for cells in rows:
            writer.writerow([_guard(cell) for cell in cells[:width]])


def _rows(path: Path, languages: Languages) -> Iterator[Row]:
    first = next(record_lines(path), "")
    if told := _OWN_HEADER.fullmatch(first) or re.fullmatch(r"sep=([^\s\"]|\t)\s*", first):
        return quoted_rows(path, told[1])
    delimiter = _delimiter(path, languages)
    if delimiter == "\t" and not is_quoted(record_lines(path)):
        return plain_rows(path)
    return quoted_rows(path, delimiter)


def _delimiter(path: Path, languages: Languages) -> str:
    """The separator that reveals a header, or else the one that gives most rows of two cells."""
    pairs = {}
    for delimiter, stronger in ("\t", ""), (";", "\t"), (",", "\t;"):
        top = list(islice(quoted_rows(path, delimiter, strict=False), TOP_ROWS))
        # "English, Spanish" in a sentence is no header if the row has a stronger separator.
        whole = [(n, cells) for n, cells in top if set(stronger).isdisjoint("".join(cells))]
        if any(find_columns(cells, languages, f"{path}, line {n}") for n, cells in whole):
            return delimiter
        pairs[delimiter] = sum(width(cells) == 2 for _, cells in top)
    if extension(path) == ".tsv":
        return "\t"
    best, second, _ = sorted(",;\t", key=lambda delimiter: -pairs[delimiter])
    if pairs[best] == pairs[second] > 0:
        raise CorpusError(
            f"{path}: the separator could be {best!r} or {second!r}. "
            f"Add a header such as {best.join(languages)!r} with the right one."
        )
    return best


def _taken_apart(
    cells: list[str], layout: Layout, place: str, languages: Languages
) -> tuple[str, str, dict[str, str]]:
    """The source, the target and the other fields of a row."""
    header, columns = layout.header, layout.columns[:2]
    overflows = len(cells) > len(header) and width(cells) > max(2, width(header))
    if overflows or len(cells) <= max(columns):
        raise CorpusError(
            f"{place}: expected {len(header)} columns, found {len(cells)}. Look for a stray "
            f"or missing separator, or name the columns in a header ({', '.join(languages)})."
        )
    if _OWN_HEADER.fullmatch("\t".join(header[:2])):
        cells = list(map(_unguard, cells))
    elif "fuzzy" in header:
        cells = list(map(_unguard_weblates, cells))
    if len(cells) == 2:  # for speed
        return cells[columns[0]], cells[columns[1]], {}
    named = enumerate(zip(header, cells, strict=False))
    fields = {field_name(label): cell for i, (label, cell) in named if cell and i not in columns}
    return cells[columns[0]], cells[columns[1]], fields


def _guard(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguard(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _unguard_weblates(cell: str) -> str:
    found = _WEBLATES_FORMULA.fullmatch(cell)
    return found[1].replace("\\|", "|") if found else cell
