"""Telling plain text from a structured file, which translating line by line would ruin."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import extension
from seq2seq_online.formats.kinds import FILLED

LINES_SEEN = 20  # at the start

_EXTENSIONS = {
    "XML": ".resx .resw .xaml .svg .dita .ttx .txml .tbx .ttml .plist .stringsdict .xtb",
    "JSON": ".json5 .jsonc .xcstrings .ipynb .ndjson",
    "WebVTT": ".vtt",
    "subtitles": ".srt .ass .ssa .sbv .sub",
    "a program's resources": ".ftl .ini .toml .rc .dtd .php .js .qm .desktop",
    "a document": ".docx .xlsx .pptx .doc .xls .odt .ods .odp .rtf .pdf .idml .epub .tex",
    "an archive": ".zip .sdlppx .sdlrpx .wsxz .xlz .mqout",
}
# How each starts, without blank lines or indentation. One line that could be a segment, such as
# `<none>` or `{`, is not enough.
_STARTS = {
    "HTML": r"(?i)<!doctype html|<html\b",
    "XML": r"<\?xml\s|<!DOCTYPE\s|<[^<>]*\sxmlns[:=]|<(?:xliff|tmx|resources|TS)\b[^<>]*>\n?<"
    r"|<[A-Za-z][\w:-]{3,}(?: [^<>]*=[^<>]*)?>\n<[\w!]",
    "JSON": r'(?:\[\s*)?\{\s*"[^"]*"\s*:|\[\n"',
    "WebVTT": r"WEBVTT\b",
    "subtitles": r"\d+\n[\d:]+[.,]\d{3} --> \d",
    "gettext": r'(?:#.*\n)*msg(?:id|ctxt) ".*\n(?:msg|")',
    "a document": r"\{\\rtf|%PDF-",
}


def check_name(path: Path) -> None:
    for kind, extensions in _EXTENSIONS.items():
        if extension(path) in extensions.split():
            raise _refusal(path, kind)


def plain_lines(lines: Iterable[str], name: object) -> Iterator[str]:
    """The lines, unless the first ones show a structured file. It never reads ahead."""
    start = ""
    for number, line in enumerate(lines):
        if number < LINES_SEEN and line.strip():
            start += f"{line.strip()[:1000]}\n"
            for kind, sign in _STARTS.items():
                if re.match(sign, start):
                    raise _refusal(name, kind)
        yield line


def _refusal(name: object, kind: str) -> CorpusError:
    jobs = ", ".join(FILLED)
    return CorpusError(
        f"{name}: looks like {kind}, which translating line by line would ruin. Give a file whose "
        f"name ends in one of {jobs}; or add --plain if it is a segment a line."
    )
