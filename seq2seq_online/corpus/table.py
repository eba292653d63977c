"""CSV and TSV: two columns, or any number under a header that names the languages."""

import codecs
import csv
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from seq2seq_online.corpus.cells import Row, is_quoted, plain_rows, quoted_rows
from seq2seq_online.corpus.contexts import context_in, field_name
from seq2seq_online.corpus.files import extension, record_lines, write_packed
from seq2seq_online.corpus.headers import find_columns, resembles_header
from seq2seq_online.corpus.spool import Spool
from seq2seq_online.corpus.units import Languages, Reason, Skip, Translation, Unit, row
from seq2seq_online.errors import CorpusError

TOP_ROWS = 30  # where the header and the separator are looked for

# An apostrophe keeps a spreadsheet from running a cell as a formula. Other people's text may
# start with one ('--help' lists...), so it is taken off only under the header written here.
_FORMULA = re.compile(r"'*[=+\-@]")
_OWN_HEADER = re.compile(r"source \([\w-]+\)([\t,;])target \([\w-]+\)(\1context)?\s*")


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    rows = _rows(path, languages)
    top = list(islice(rows, TOP_ROWS))
    start, header, columns = _layout(top, path, languages)
    for number, cells in top[:start]:
        if _width(cells):
            yield Skip(Reason.HEADING, f"{path}, line {number}")
    guarded = _OWN_HEADER.fullmatch("\t".join(header[:2]))
    for number, cells in chain(top[start:], rows):
        place = f"{path}, line {number}"
        overflows = len(cells) > len(header) and _width(cells) > max(2, _width(header))
        if not _width(cells):
            yield row("", "", place)
        elif cells == header:  # files joined end to end
            yield Skip(Reason.HEADING, place)
        elif overflows or len(cells) <= max(columns):
            raise CorpusError(
                f"{place}: expected {len(header)} columns, found {len(cells)}. Look for a stray "
                f"or missing separator, or name the columns in a header ({', '.join(languages)})."
            )
        else:
            cells = list(map(_unguard, cells)) if guarded else cells
            source, target = (cells[i] for i in columns)
            named = enumerate(zip(header, cells, strict=False))
            others = {field_name(label): cell for i, (label, cell) in named if i not in columns}
            yield row(source, target, place, context_in(others, source))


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
        if _header(whole, path, languages):
            return delimiter
        pairs[delimiter] = sum(_width(cells) == 2 for _, cells in top)
    if extension(path) == ".tsv":
        return "\t"
    best, second, _ = sorted(",;\t", key=lambda delimiter: -pairs[delimiter])
    if pairs[best] == pairs[second] > 0:
        raise CorpusError(
            f"{path}: the separator could be {best!r} or {second!r}. "
            f"Add a header such as {best.join(languages)!r} with the right one."
        )
    return best


def _header(top: list[Row], path: Path, languages: Languages) -> tuple[int, tuple[int, int]] | None:
    """The header's position among the rows, and the two columns to read."""
    found = None
    for index, (number, cells) in enumerate(top):
        if columns := find_columns(cells, languages, f"{path}, line {number}"):
            found = index, columns
        elif found:  # `Source, Target` may stand right above `en, es`
            break
    return found


def _layout(
    top: list[Row], path: Path, languages: Languages
) -> tuple[int, list[str], tuple[int, int]]:
    """Where the data starts, the header's cells, and the two columns to read."""
    if found := _header(top, path, languages):
        index, columns = found
        return index + 1, top[index][1], columns
    first = next((i for i, (_, cells) in enumerate(top) if _width(cells) > 1), None)
    if first is None:
        return 0, ["", ""], (0, 1)
    number, cells = top[first]
    if resembles_header(cells, languages):
        raise CorpusError(
            f"{path}, line {number}: {cells} looks like a header, but not for "
            f"{' and '.join(languages)}. Check the languages, or add a header that names them."
        )
    titles = [i for i, (_, cells) in enumerate(top[:first]) if len(cells) == _width(cells) == 1]
    return max(titles, default=-1) + 1, ["", ""], (0, 1)


def _width(cells: list[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _guard(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguard(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
