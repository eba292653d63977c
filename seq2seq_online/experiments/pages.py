"""What the reports are made of: pages, tables, pictures, CSV and JSON. Text is escaped here."""

import base64
import csv
import io
import json
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from matplotlib.figure import Figure

from seq2seq_online.files import write_atomically
from seq2seq_online.formats.cells import guarded

PAGE = "report.html"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% }
table { border-collapse: collapse; margin: 1rem 0 }
th, td { border-bottom: 1px solid #ccc; padding: .25rem .75rem; text-align: left }
td { vertical-align: top; white-space: pre-wrap; overflow-wrap: anywhere }
td { font-variant-numeric: tabular-nums; unicode-bidi: plaintext }
td:first-child { overflow-wrap: normal }
mark { background: #ffe0b2 }
"""
_KANA_AND_HAN = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces, so marked one by one
_WORD = re.compile(rf"([{_KANA_AND_HAN}]|[^\W{_KANA_AND_HAN}]+)")


@dataclass(frozen=True)
class Marked:
    """A table's cell in which the words that `reference` lacks stand out."""

    text: str
    reference: str


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def __str__(self) -> str:
        """Markdown, which also reads well in a terminal. Nothing is escaped."""
        widths = [max(3, *map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        rule = ["-" * width for width in widths]
        return "\n".join(
            "| " + " | ".join(map(str.ljust, row, widths)) + " |"
            for row in (self.header, rule, *self.rows)
        )


class Page:
    """A report, built from the top down. It stands alone as HTML, with its pictures inside.

    page = Page("Results")
    page.table(Table(["system", "BLEU"], [["static", "27.0"]]))
    page.picture("gain.png", "The gain", figure)
    page.write(folder, {"result.json": as_json(numbers)})   # and report.html and gain.png
    """

    def __init__(self, title: str) -> None:
        self._title = title
        self._html: list[str] = []
        self._markdown: list[str | Table] = []
        self._pictures: dict[str, bytes] = {}
        self.heading(title, level=1)

    def heading(self, text: str, level: int = 2) -> None:
        self._html.append(f"<h{level}>{escape(text)}</h{level}>")
        self._markdown.append(f"{'#' * level} {text}")

    def paragraph(self, text: str) -> None:
        self._html.append(f"<p>{escape(text)}</p>")
        self._markdown.append(text)

    def links(self, text: str, paths: Mapping[str, str]) -> None:
        anchors = (f'<a href="{quote(path)}">{escape(name)}</a>' for name, path in paths.items())
        self._html.append(f"<p>{escape(text)} {', '.join(anchors)}</p>")
        links = (f"[{name}]({quote(path)})" for name, path in paths.items())
        self._markdown.append(f"{text} {', '.join(links)}")

    def table(self, table: Table) -> None:
        rows = [_row(table.header, "th"), *(_row(cells, "td") for cells in table.rows)]
        self._html += ["<table>", *rows, "</table>"]
        self._markdown.append(table)

    def picture(self, path: str, description: str, figure: Figure) -> None:
        png = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure.savefig(png, format="png", dpi=130)
        self._pictures[path] = png.getvalue()
        data = base64.b64encode(png.getvalue()).decode()
        self._html.append(f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">')
        self._markdown.append(f"![{description}]({quote(path)})")

    def markdown(self) -> str:
        """Nothing is escaped, so this is only for a page without segments."""
        return "\n\n".join(map(str, self._markdown)) + "\n"

    def write(self, folder: Path, others: Mapping[str, bytes]) -> Path:
        """Writes `others`, the pictures and then the page, whose path it returns."""
        head = f'<meta charset="utf-8"><title>{escape(self._title)}</title><style>{_STYLE}</style>'
        start = f'<!doctype html>\n<html lang="en"><head>{head}</head><body>'
        html = "\n".join([start, *self._html, "</body></html>\n"])
        write_files(folder, {**others, **self._pictures, PAGE: html.encode()})
        return folder / PAGE


def as_json(record: Mapping[str, Any]) -> bytes:
    return json.dumps(record, indent=2).encode() + b"\n"


def as_csv(records: Sequence[Mapping[str, Any]]) -> bytes:
    """A column for each key that any record has."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for each in records for key in each)))
    writer.writeheader()
    for record in records:
        writer.writerow({k: guarded(v) if isinstance(v, str) else v for k, v in record.items()})
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def number(value: float | None, form: str = ".1f") -> str:
    return "–" if value is None else format(value, form)


def listed(settings: Mapping[str, Any]) -> str:
    """As in "learning_rate=0.1, iterations=3"."""
    return ", ".join(f"{key}={shown(value)}" for key, value in settings.items())


def shown(setting: Any) -> str:
    return f"{setting:.12g}" if isinstance(setting, float) else str(setting)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        with write_atomically(folder / name) as file:
            file.write(content)


def _row(cells: Iterable[object], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{_cell(cell)}</{tag}>" for cell in cells) + "</tr>"


def _cell(cell: object) -> str:
    if not isinstance(cell, Marked):
        return escape(str(cell))
    wanted = set(_WORD.findall(cell.reference))
    return "".join(
        f"<mark>{escape(part)}</mark>" if place % 2 and part not in wanted else escape(part)
        for place, part in enumerate(_WORD.split(cell.text))
    )
