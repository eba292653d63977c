"""Which rows of a table are titles and headers, and which columns hold the pairs under each."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from seq2seq_online.errors import CorpusError
from seq2seq_online.formats.cells import Row, width
from seq2seq_online.formats.headers import (
    Columns,
    can_name_a_side,
    find_columns,
    is_in_one_tongue,
    names_other_languages,
    resembles_header,
)
from seq2seq_online.formats.units import Languages

TOP_ROWS = 30  # where the first header and the separator are looked for
_MOST_DETAILS = 3  # rows such as `Client, Acme` in a block of titles
_LABEL = re.compile(r"\s*(?:\S{1,20}\s+){0,3}\S{0,30}[^\s.?!]\s*")


class Layout(NamedTuple):
    header: list[str]
    columns: Columns


_NO_HEADER = Layout(["", ""], Columns(0, 1))


def laid_out(
    rows: Iterator[Row], path: Path, languages: Languages
) -> Iterator[tuple[str, list[str], Layout | None]]:
    """Each row's place and cells, and the layout that it is under: None for a title or header."""
    top = list(islice(rows, TOP_ROWS))
    start, layout = _first_layout(top, path, languages)
    for number, cells in top[:start]:
        if width(cells):
            yield f"{path}, line {number}", cells, None
    has_data = False  # under the current header
    for number, cells in chain(top[start:], rows):
        place = f"{path}, line {number}"
        if following := _next_layout(cells, layout, has_data, place, languages):
            layout, has_data = following, False
            yield place, cells, None
            continue
        if not has_data and width(cells):
            _check_first_row(cells, layout, place)
            has_data = True
        yield place, cells, layout


def _first_layout(top: list[Row], path: Path, languages: Languages) -> tuple[int, Layout]:
    """Where the data starts, and its layout."""
    for index, (number, cells) in enumerate(top):
        if columns := find_columns(cells, languages, f"{path}, line {number}"):
            _check_titles(top[:index], top[index], path, languages)
            return index + 1, Layout(cells, columns)
    first = next((i for i, (_, cells) in enumerate(top) if width(cells) > 1), None)
    if first is None:
        return 0, _NO_HEADER
    number, cells = top[first]
    if resembles_header(cells, languages):
        raise _not_our_header(cells, f"{path}, line {number}", languages)
    titles = [i for i, (_, cells) in enumerate(top[:first]) if len(cells) == width(cells) == 1]
    return max(titles, default=-1) + 1, _NO_HEADER


def _check_titles(above: list[Row], header: Row, path: Path, languages: Languages) -> None:
    """Refuses to drop, as titles, rows that may as well be pairs."""
    number, labels = header
    for line, cells in above:
        if names_other_languages(cells, languages):
            raise _not_our_header(cells, f"{path}, line {line}", languages)
    pairs = [line for line, cells in above if width(cells) == width(labels) and _is_wordy(cells)]
    is_set_apart = bool(above) and not width(above[-1][1]) and len(pairs) <= _MOST_DETAILS
    if pairs and not is_set_apart:
        raise CorpusError(
            f"{path}, line {number}: {labels} looks like a header, but line {pairs[0]} above it "
            f"looks like a pair. Start the file with a header ({', '.join(languages)}) if it is "
            "one, and otherwise delete the rows above the header."
        )


def _is_wordy(cells: list[str]) -> bool:
    """True of a pair, but not of `Exported, 2024-05-01` or `Client:, Acme`."""
    texts = [cell.strip() for cell in cells if re.search(r"[^\W\d_]", cell)]
    return len(texts) > 1 and texts[0].endswith(":") == texts[1].endswith(":")


def _next_layout(
    cells: list[str], layout: Layout, has_data: bool, place: str, languages: Languages
) -> Layout | None:
    """What holds from this row on, if it is a header: of a joined table, or under a title."""
    if layout is not _NO_HEADER and cells == layout.header:
        return layout
    if not _has_two_labels(cells, languages):  # for speed: most rows stop here
        return None
    try:
        columns = find_columns(cells, languages, place)
    except CorpusError:
        if has_data:
            return None  # a row of several languages' words for "English" or "source"
        raise
    if columns is None:
        ours = [cells[i] for i in layout.columns[:2] if i < len(cells)]
        if names_other_languages(ours, languages):
            raise _not_our_header(cells, place, languages)
        return None
    elsewhere = {*columns[:2]}.isdisjoint(layout.columns[:2])
    if elsewhere and len(cells) == len(layout.header) and layout.header[columns.source].strip():
        return None  # a row with its languages in columns of their own
    same = columns[:2] == layout.columns[:2]
    if is_in_one_tongue([cells[columns.source], cells[columns.target]], languages):
        if not has_data and layout.columns.by_language and not columns.by_language:
            return Layout(cells, _in_order_of(layout.columns, columns))
        return Layout(cells, columns)
    if not has_data and layout is not _NO_HEADER and not same:
        return Layout(cells, columns)
    if {*columns[:2]} == {*layout.columns[:2]} and not same:
        raise CorpusError(
            f"{place}: {cells} may be a pair, or a header that swaps the columns. "
            f"Delete it, or write it with codes ({', '.join(languages)})."
        )
    return None


def _has_two_labels(cells: list[str], languages: Languages) -> bool:
    spare = len(cells) - 2
    for cell in cells:
        if spare < 0:
            break
        spare -= not (_LABEL.fullmatch(cell) and can_name_a_side(cell, languages))
    return spare >= 0


def _in_order_of(languages: Columns, roles: Columns) -> Columns:
    """`Source, Target` under `Spanish, English` is the table's direction, which may not be ours."""
    if {*roles[:2]} == {*languages[:2]}:
        return languages
    if languages.source < languages.target:  # a title names the table's source first
        return Columns(roles.source, roles.target, by_language=True)
    return Columns(roles.target, roles.source, by_language=True)


def _check_first_row(cells: list[str], layout: Layout, place: str) -> None:
    """A title that names the languages must not pass for the header of a wider table."""
    if layout is _NO_HEADER or width(cells) <= width(layout.header):
        return
    if re.fullmatch(r"\s*(?:\d+|id|key|#)\s*", cells[min(layout.columns[:2])], re.IGNORECASE):
        raise CorpusError(
            f"{place}: has {width(cells)} columns, but {layout.header} above it names only "
            f"{width(layout.header)}. Give each column its name in one header."
        )


def _not_our_header(cells: list[str], place: str, languages: Languages) -> CorpusError:
    return CorpusError(
        f"{place}: {cells} looks like a header, but not for {' and '.join(languages)}, or an "
        "unclear one. Check the languages, or start the file with a header that names them."
    )
