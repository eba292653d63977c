"""Glossaries that are tables: spreadsheets, Weblate's CSV and OmegaT's text files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import decoded_lines, extension
from seq2seq_online.formats import table
from seq2seq_online.formats.cells import Row, filled, plain_rows, quoted_rows, width
from seq2seq_online.formats.contexts import field_name
from seq2seq_online.formats.headers import Columns, find_columns
from seq2seq_online.formats.layout import TOP_ROWS, Layout, Placed, laid_out
from seq2seq_online.formats.path_languages import other_language
from seq2seq_online.formats.rows import row, row_by_roles
from seq2seq_online.formats.term_entries import STATUS_LABELS, Entry, Status, status_in
from seq2seq_online.formats.units import Languages, Reason, Skip
from seq2seq_online.grammar.terms import FORBID, USE, Term

_OMEGATS_FIRST_LINE = re.compile(r"#.*\bcoding: ")
_WEBLATES_HEADER = [
    *("location", "source", "target", "id", "fuzzy", "context"),
    *("translator_comments", "developer_comments"),
]
# Columns, as `field_name` spells them. A remark is a status only if it says nothing else.
_REMARKS = ("", "comment", "comments", "note", "notes", "type", "usage")
_YES = {"yes", "y", "true", "1", "x", "oui", "vrai", "sí", "si", "verdadero", "ja", "wahr"}


def read(path: Path, languages: Languages) -> Iterator[Entry | Skip]:
    other = other_language(path, languages)
    for place, cells, layout in _placed(path, languages):
        if isinstance(layout, Reason):
            if layout is not Reason.HEADING:
                yield Skip(layout, place)
        elif width(cells):
            _check_width(cells, layout, place, path)
            yield _entry(cells, layout, place, languages, other)


def write(
    terms: Sequence[Term], path: Path, languages: Languages, notes: Mapping[Term, Mapping[str, str]]
) -> None:
    labels = list(dict.fromkeys(chain.from_iterable(notes.values())))
    rows = ([*term, *(notes.get(term, {}).get(label, "") for label in labels)] for term in terms)
    table.write_rows(rows, path, languages, ["kind", *labels])


def _placed(path: Path, languages: Languages) -> Iterator[Placed]:
    first = next(decoded_lines(path), "")
    if not first:
        raise CorpusError(f"{path}: is empty. Give a source and its target on each line.")
    is_omegats = extension(path) in (".tab", ".utf8") or bool(_OMEGATS_FIRST_LINE.match(first))
    if not is_omegats:
        rows = table.rows_of(path, languages, is_wide=True)
    else:
        rows = quoted_rows(path, ",") if extension(path) == ".csv" else plain_rows(path, "\t")
    top = list(islice(rows, TOP_ROWS))
    if is_omegats or table.is_own_header(first):
        return _without_titles(top, rows, path, languages)
    return _as_a_sheet(top, rows, path, languages)


def _without_titles(
    top: list[Row], rest: Iterator[Row], path: Path, languages: Languages
) -> Iterator[Placed]:
    """Only the first row can be a header, so no term is taken for one. A row may be short."""
    layout = None
    for number, cells in chain(top, rest):
        place = f"{path}, line {number}"
        if _is_comment(cells, bool(layout and layout.has_header)):
            yield _comment(place, cells)
        elif layout is None and (columns := find_columns(cells, languages, place)):
            layout = Layout(cells, columns)
        elif width(cells):
            layout = layout or Layout([], Columns(0, 1), has_header=False)
            yield place, cells + [""] * (max(layout.columns[:2]) + 1 - len(cells)), layout


def _as_a_sheet(
    top: list[Row], rest: Iterator[Row], path: Path, languages: Languages
) -> Iterator[Placed]:
    top = _with_header_named(top)
    headers = (n for n, cells in top if find_columns(cells, languages, f"{path}, line {n}"))
    header_line, comments = next(headers, None), []

    def uncommented() -> Iterator[Row]:
        for number, cells in chain(top, rest):
            if _is_comment(cells, header_line is not None and number >= header_line):
                comments.append(_comment(f"{path}, line {number}", cells))
            else:
                yield number, cells

    headless = Layout([], _first_columns(top), has_header=False)
    for place, cells, layout in laid_out(uncommented(), path, languages):
        is_headless = isinstance(layout, Layout) and not layout.has_header
        yield place, cells, headless if is_headless else layout
        yield from comments
        comments.clear()
    yield from comments


def _with_header_named(top: list[Row]) -> list[Row]:
    """`Term, Translation` heads a glossary, and Weblate may leave its header out."""
    for index, (number, cells) in enumerate(top):
        if len(filled(cells)) < 2:
            continue
        labels = list(map(field_name, cells))
        if len(cells) == len(_WEBLATES_HEADER) and labels[4] in ("true", "false"):
            return [*top[:index], (number - 1, _WEBLATES_HEADER), *top[index:]]
        if "term" in labels and {"translation", "target"} & {*labels} and "source" not in labels:
            named = [*cells]
            named[labels.index("term")] = "source"
            return [*top[:index], (number, named), *top[index + 1 :]]
        break
    return top


def _first_columns(top: list[Row]) -> Columns:
    """The first two in which some row has a word. Those before them are margins, or numbering."""
    full = [cells for _, cells in top if len(filled(cells)) > 1 and not _is_comment(cells, False)]
    used = {i for cells in full for i, cell in enumerate(cells) if any(map(str.isalpha, cell))}
    source, target = sorted(used)[:2] if len(used) > 1 else (0, 1)
    return Columns(source, target)


def _is_comment(cells: list[str], has_header: bool) -> bool:
    """Under a header, `# of pages` with a target is a term."""
    return bool(cells) and cells[0].startswith("#") and not (has_header and filled(cells[1:]))


def _comment(place: str, cells: list[str]) -> Placed:
    """One that may have been meant as a term is reported."""
    return place, cells, Reason.COMMENT if filled(cells[1:]) else Reason.HEADING


def _check_width(cells: list[str], layout: Layout, place: str, path: Path) -> None:
    if len(cells) <= max(layout.columns[:2]) and extension(path) != ".txt":  # OmegaT allows it
        raise CorpusError(
            f"{place}: has no target. Put the file's separator between source and target, "
            "or start the line with # if it is a comment."
        )
    if layout.has_header and extension(path) == ".csv" and width(cells) > len(layout.header):
        raise CorpusError(
            f"{place}: has {width(cells)} columns, but the header has {len(layout.header)}. "
            "Name each column, and put a cell that holds the separator in quotation marks."
        )


def _entry(
    cells: list[str], layout: Layout, place: str, languages: Languages, other: str
) -> Entry | Skip:
    header, columns = layout.header, layout.columns[:2]
    cells = table.unescaped(cells, header)
    source, target = (cells[index] if index < len(cells) else "" for index in columns)
    fields = {
        field_name(header[index]) if index < len(header) else "": cell.strip()
        for index, cell in enumerate(cells)
        if index not in columns and (index < len(header) or index == max(columns) + 1)
    }
    status = _status(fields, place)
    if status is Status.UNTRANSLATABLE:
        target = source
    if status is Status.BARRED:
        if header and field_name(header[columns[0]]).startswith("target"):
            return Skip(Reason.OTHER_LANGUAGES, f"{place}: forbidden in the opposite direction")
        fields.pop("status", None)  # "rejected" is the term, and not a draft of it
    if layout.columns.by_language:
        unit = row(source, target, place, fields)
    else:
        unit = row_by_roles(source, target, place, fields, languages, other)
    if isinstance(unit, Skip):
        return unit
    if status is None:
        return Skip(Reason.UNKNOWN_STATUS, f"{place}: {_stated(fields)[:40]!r}")
    return Entry(unit.source, unit.target, status, place)


def _status(fields: dict[str, str], place: str) -> Status | None:
    """None if a column for it holds a word that is not known."""
    if kind := fields.get("kind"):
        if status := status_in(kind):
            return status
        raise CorpusError(f"{place}: {kind[:40]!r} is no kind of term. Write {USE} or {FORBID}.")
    ticked = [label for label, cell in fields.items() if cell.lower() in _YES]
    flags = fields.get("flags", "").split(",")
    said = set(map(status_in, [*ticked, *flags, *(fields.get(label, "") for label in _REMARKS)]))
    for status in Status.BARRED, Status.UNTRANSLATABLE:
        if status in said:
            return status
    if stated := _stated(fields):
        return status_in(stated)
    return Status.PREFERRED if Status.PREFERRED in said else Status.PERMITTED


def _stated(fields: dict[str, str]) -> str:
    return next(filter(None, map(fields.get, STATUS_LABELS)), "")
