"""CSV, TSV and Excel's "Unicode text": two columns, or any number under a header."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import decoded_lines, extension, open_binary, write_packed
from seq2seq_online.formats.cells import (
    Row,
    filled,
    guarded,
    is_quoted,
    plain_rows,
    quoted_rows,
    trial_rows,
    unguarded,
    width,
)
from seq2seq_online.formats.contexts import field_name
from seq2seq_online.formats.headers import find_columns
from seq2seq_online.formats.layout import TOP_ROWS, Layout, laid_out
from seq2seq_online.formats.path_languages import other_language
from seq2seq_online.formats.rows import row, row_by_roles
from seq2seq_online.formats.spool import spool_tuples
from seq2seq_online.formats.units import Languages, Reason, Skip, Translation, Unit

# Other people's text may start with an apostrophe ('--help' lists...), so the one that guards a
# formula is taken off only under the header written here.
_OWN_HEADER = re.compile(r"source \([\w-]+\)([\t,;])target \([\w-]+\)(\1context|\1kind.*)?\s*")
# Weblate's way with such a cell is to put it between apostrophes, and to escape its bars.
_WEBLATES_FORMULA = re.compile(r"'((?:[=+\-@%]|\\\|).*)'", re.DOTALL)
_SEP_LINE = re.compile(r'"?sep=([^\s"]|\t)"?[\s,;]*', re.IGNORECASE)  # Excel's
_DELIMITERS = "\t;,|"  # a header is not taken for one if it holds an earlier one of these


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    other = other_language(path, languages)
    for place, cells, layout in laid_out(rows_of(path, languages), path, languages):
        if isinstance(layout, Reason):
            yield Skip(layout, place)
        elif not width(cells):
            yield row("", "", place)
        else:
            source, target, fields = _taken_apart(cells, layout, place, languages)
            if layout.columns.by_language:
                yield row(source, target, place, fields)
            else:
                yield row_by_roles(source, target, place, fields, languages, other)


def write(pairs: Iterable[Translation], path: Path, languages: Languages) -> None:
    rows = spool_tuples(pairs, Translation)
    if any(each.context for each in rows):
        write_rows(rows, path, languages, ["context"])
    else:
        write_rows((each[:2] for each in rows), path, languages, [])


def write_rows(
    rows: Iterable[Iterable[str]], path: Path, languages: Languages, further_labels: list[str]
) -> None:
    with write_packed(path) as file:
        # Without a byte-order mark, Excel garbles the accents.
        text = codecs.getwriter("utf-8-sig")(file)
        writer = csv.writer(text, delimiter="\t" if extension(path) == ".tsv" else ",")
        writer.writerow([f"source ({languages[0]})", f"target ({languages[1]})", *further_labels])
        for cells in rows:
            writer.writerow(map(guarded, cells))


def is_own_header(line: str) -> bool:
    return bool(_OWN_HEADER.fullmatch(line))


def unescaped(cells: list[str], header: list[str]) -> list[str]:
    """Without the guards against formulas that the header's writer is known to add."""
    if is_own_header("\t".join(header[:2])):
        return list(map(unguarded, cells))
    return list(map(_unguard_weblates, cells)) if "fuzzy" in header else cells


def is_unicode_text(path: Path) -> bool:
    """Whether a .txt file is a sheet as Excel saves it, and not a folder's notes."""
    with open_binary(path) as file:
        if file.read(2) != codecs.BOM_UTF16_LE:
            return False
    rows = [cells for _, cells in islice(trial_rows(path, "\t"), TOP_ROWS) if width(cells)]
    return sum(len(filled(cells)) > 1 for cells in rows) > len(rows) / 2


def rows_of(path: Path, languages: Languages, is_wide: bool = False) -> Iterator[Row]:
    """`is_wide` allows for further columns in a table without a header."""
    first = next(decoded_lines(path), "")
    if told := _OWN_HEADER.fullmatch(first):
        return quoted_rows(path, told[1])
    if told := _SEP_LINE.fullmatch(first):
        return chain([(1, ["sep"])], islice(quoted_rows(path, told[1]), 1, None))
    delimiter = _delimiter(path, languages, is_wide)
    if delimiter in "\t|" and not is_quoted(path, delimiter):
        return plain_rows(path, delimiter)
    return quoted_rows(path, delimiter)


def _delimiter(path: Path, languages: Languages, is_wide: bool) -> str:
    """The separator that reveals a header, or else the one that gives most rows of two cells."""
    pairs, split = {}, {}
    for rank, delimiter in enumerate(_DELIMITERS):
        top = list(islice(trial_rows(path, delimiter), TOP_ROWS))
        for number, cells in top:
            # "English, Spanish" in a sentence is no header if the row has a stronger separator.
            text = "".join(cells)
            is_whole = not any(stronger in text for stronger in _DELIMITERS[:rank])
            if is_whole and find_columns(cells, languages, f"{path}, line {number}"):
                return delimiter
        counts = (len(filled(cells)) for _, cells in top)
        pairs[delimiter] = sum(count == 2 or (is_wide and count > 2) for count in counts)
        split[delimiter] = sum(len(cells) > 1 for _, cells in top)
    if extension(path) != ".csv":
        return "\t"
    best, second, *_ = sorted(",;\t|", key=lambda each: (-pairs[each], -split[each]))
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
    if len(cells) > 2 and not layout.has_header:  # its empty columns must stay so
        overflows = len(filled(cells)) > len(filled([cells[i] for i in columns if i < len(cells)]))
    if overflows or len(cells) <= max(columns):
        expected = width(header) if layout.has_header else 2
        found = max(width(cells), 1) if layout.has_header else len(filled(cells))
        raise CorpusError(
            f"{place}: expected {expected} columns, found {found}. Look for a stray "
            f"or missing separator, or name the columns in a header ({', '.join(languages)})."
        )
    cells = unescaped(cells, header)
    if len(cells) == 2:  # for speed
        return cells[columns[0]], cells[columns[1]], {}
    named = enumerate(zip(header, cells, strict=False))
    fields = {field_name(label): cell for i, (label, cell) in named if cell and i not in columns}
    return cells[columns[0]], cells[columns[1]], fields


def _unguard_weblates(cell: str) -> str:
    found = _WEBLATES_FORMULA.fullmatch(cell)
    return found[1].replace("\\|", "|") if found else cell
