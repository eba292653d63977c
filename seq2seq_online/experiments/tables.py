"""Tables as Markdown, which also reads well in a terminal, and as CSV."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from seq2seq_online.formats.cells import guarded


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        """For names and numbers. Nothing is escaped, so no segment belongs here."""
        widths = [max(3, *map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        rule = ["-" * width for width in widths]
        return "\n".join(
            "| " + " | ".join(map(str.ljust, row, widths)) + " |"
            for row in (self.header, rule, *self.rows)
        )


def as_csv(records: Sequence[Mapping[str, Any]]) -> bytes:
    """A column for each key that any record has."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for each in records for key in each)))
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in each.items()} for each in records)
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def number(value: float | None, form: str = ".1f") -> str:
    return "–" if value is None else format(value, form)


def listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={shown(value)}" for key, value in settings.items())


def shown(setting: Any) -> str:
    return f"{setting:.12g}" if isinstance(setting, float) else str(setting)


def _cell(value: Any) -> Any:
    return guarded(value) if isinstance(value, str) else value
