"""Self-contained HTML pages and their pictures. All text is escaped here."""

import base64
import io
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import quote

from matplotlib.figure import Figure

from seq2seq_online.files import write_atomically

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


def png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(picture, format="png", dpi=130)
    return picture.getvalue()


def heading(text: str, level: int = 2) -> str:
    return f"<h{level}>{escape(text)}</h{level}>"


def links(text: str, paths: Mapping[str, str]) -> str:
    anchors = (f'<a href="{quote(path)}">{escape(name)}</a>' for name, path in paths.items())
    return f"<p>{escape(text)} {', '.join(anchors)}</p>"


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def image(picture: bytes, description: str) -> str:
    data = base64.b64encode(picture).decode()
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">'


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    def row(cells: Iterable[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{_cell(cell)}</{tag}>" for cell in cells) + "</tr>"

    return "\n".join(["<table>", row(header, "th"), *(row(r, "td") for r in rows), "</table>"])


def page(title: str, parts: Iterable[str]) -> bytes:
    """`parts` come from the functions above."""
    head = f'<meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>'
    body = "\n".join([f"<h1>{escape(title)}</h1>", *parts])
    html = f'<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>'
    return f"<!doctype html>\n{html}\n".encode()


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        with write_atomically(folder / name) as file:
            file.write(content)


def _cell(cell: object) -> str:
    if not isinstance(cell, Marked):
        return escape(str(cell))
    wanted = set(_WORD.findall(cell.reference))
    return "".join(
        f"<mark>{escape(part)}</mark>" if place % 2 and part not in wanted else escape(part)
        for place, part in enumerate(_WORD.split(cell.text))
    )
