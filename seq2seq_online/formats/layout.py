"""Which rows of a table are titles, headers and footers, and which columns hold the pairs."""

import re
import reprlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from seq2seq_online.errors import CorpusError
from seq2seq_online.formats.cells import Row, filled, width
from seq2seq_online.formats.headers import (
    Columns,
    can_name_a_side,
    find_columns,
    is_in_one_tongue,
    names_other_languages,
    resembles_header,
)
from seq2seq_online.formats.units import Languages, Reason

TOP_ROWS = 30  # where the first header and the separator are looked for
_MOST_DETAILS = 3  # rows such as `Client, Acme` in a block of titles
_MOST_REMARKS = 5  # rows of a footer, or of a joined table's title
_MOST_HELD = 10_000  # such rows, with the blank ones among and after them
_LETTER = re.compile(r"[^\W\d_]")
_RULE = re.compile(r"\s*:?[-=_]{3,}:?\s*")  # under a header, as in Markdown
_TOTAL = re.compile(r"\s*(?:grand )?total(?:es|s)?\b", re.IGNORECASE)
_LABEL = re.compile(r"\s*(?:\S{1,20}\s+){0,3}\S{0,30}[^\s.?!]\s*")


class Layout(NamedTuple):
    header: list[str]
    columns: Columns
    has_header: bool = True


# A row's place and cells, and the layout that it is under, or else why it is no pair.
Placed = tuple[str, list[str], Layout | Reason]


def laid_out(rows: Iterator[Row], path: Path, languages: Languages) -> Iterator[Placed]:
    """A remark is held back until it is known whether a pair, a header or the end follows it."""
    held: list[Placed] = []
    remarks, has_pair, after_blank = 0, False, False
    for placed in _under_headers(rows, path, languages):
        place, cells, layout = placed
        is_blank = not width(cells)
        if isinstance(layout, Reason):
            yield from _as(Reason.HEADING, held)
            held, remarks = [], 0
        elif is_blank and 0 < len(held) < _MOST_HELD:
            held.append((place, [], layout))
        elif has_pair and remarks < _MOST_REMARKS and _is_remark(cells, layout, after_blank):
            held.append(placed)
            remarks += 1
        else:
            yield from held
            held, remarks, has_pair = [], 0, has_pair or not is_blank
        if not held:
            yield placed
        after_blank = is_blank or (after_blank and bool(held))
    yield from _as(Reason.FOOTER, held)


def _as(reason: Reason, held: list[Placed]) -> Iterator[Placed]:
    return ((place, cells, reason) for place, cells, _ in held if cells)


def _is_remark(cells: list[str], layout: Layout, is_set_apart: bool) -> bool:
    """True of a lone cell, of `Total, 31`, and of `Exported, 2024-05-01` after a blank row."""
    is_short = len(cells) <= max(layout.columns[:2])
    if not (is_short or is_set_apart or _TOTAL.match(cells[0] or cells[min(layout.columns[:2])])):
        return False
    texts = filled(cells)
    if len(texts) < 2:
        return is_short and bool(texts)
    return bool(_LETTER.search(texts[0])) and not any(map(_LETTER.search, texts[1:]))


def _under_headers(rows: Iterator[Row], path: Path, languages: Languages) -> Iterator[Placed]:
    top = list(islice(rows, TOP_ROWS))
    start, layout = _first_layout(top, path, languages)
    for number, cells in top[:start]:
        if width(cells):
            yield f"{path}, line {number}", cells, Reason.HEADING
    has_data = False  # under the current header
    for number, cells in chain(top[start:], rows):
        place = f"{path}, line {number}"
        if following := _next_layout(cells, layout, has_data, place, languages):
            layout, has_data = following, False
            yield place, cells, Reason.HEADING
            continue
        if not has_data and width(cells):
            if layout.has_header and all(map(_RULE.fullmatch, filled(cells))):
                yield place, cells, Reason.HEADING
                continue
            _check_first_row(cells, layout, place)
            has_data = True
        yield place, cells, layout


def _first_layout(top: list[Row], path: Path, languages: Languages) -> tuple[int, Layout]:
    """Where the data starts, and its layout."""
    for index, (number, cells) in enumerate(top):
        if columns := find_columns(cells, languages, f"{path}, line {number}"):
            _check_titles(top[:index], top[index], path, languages)
            return index + 1, Layout(cells, columns)
    full = [index for index, (_, cells) in enumerate(top) if len(filled(cells)) > 1]
    if not full:
        return 0, Layout(["", ""], Columns(0, 1), has_header=False)
    number, cells = top[full[0]]
    if resembles_header(filled(cells), languages):
        raise _not_our_header(cells, f"{path}, line {number}", languages)
    source, target, *_ = (index for index, cell in enumerate(cells) if cell.strip())
    titles = [
        index
        for index, (_, cells) in enumerate(top[: full[0]])
        if width(cells) and (len(cells) <= target or width(cells) <= source)
    ]
    layout = Layout([""] * (target + 1), Columns(source, target), has_header=False)
    return max(titles, default=-1) + 1, layout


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
            f"{path}, line {number}: {_shown(labels)} looks like a header, but line {pairs[0]} "
            f"above it looks like a pair. Start the file with a header ({', '.join(languages)}) "
            "if it is one, and otherwise delete the rows above the header."
        )


def _is_wordy(cells: list[str]) -> bool:
    """True of a pair, but not of `Exported, 2024-05-01` or `Client:, Acme`."""
    texts = [cell.strip() for cell in cells if _LETTER.search(cell)]
    return len(texts) > 1 and texts[0].endswith(":") == texts[1].endswith(":")


def _next_layout(
    cells: list[str], layout: Layout, has_data: bool, place: str, languages: Languages
) -> Layout | None:
    """What holds from this row on, if it is a header: of a joined table, or under a title."""
    if layout.has_header and cells == layout.header:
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
    if not has_data and layout.has_header and not same:
        return Layout(cells, columns)
    if {*columns[:2]} == {*layout.columns[:2]} and not same:
        raise CorpusError(
            f"{place}: {_shown(cells)} may be a pair, or a header that swaps the columns. "
            f"Delete it, or write it with codes ({', '.join(languages)})."
        )
    return None


def _has_two_labels(cells: list[str], languages: Languages) -> bool:
    texts = filled(cells)
    spare = len(texts) - 2
    for cell in texts:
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
    if not layout.has_header or width(cells) <= width(layout.header):
        return
    if re.fullmatch(r"\s*(?:\d+|id|key|#)\s*", cells[min(layout.columns[:2])], re.IGNORECASE):
        raise CorpusError(
            f"{place}: has {width(cells)} columns, but {_shown(layout.header)} above it "
            f"names only {width(layout.header)}. Give each column its name in one header."
        )


def _not_our_header(cells: list[str], place: str, languages: Languages) -> CorpusError:
    return CorpusError(
        f"{place}: {_shown(cells)} looks like a header, but not for {' and '.join(languages)}, "
        "or an unclear one. Check the languages, or start the file with a header that names them."
    )


def _shown(cells: list[str]) -> str:
    return reprlib.repr(filled(cells))
