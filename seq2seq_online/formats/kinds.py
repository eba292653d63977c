"""The table of formats. Modules go by name, so that a library loads only when a file needs it."""

import re
from pkgutil import resolve_name
from typing import Any, NamedTuple

from seq2seq_online.errors import CorpusError


class Format(NamedTuple):
    module: str  # has `read(path, languages)`
    writable: bool = False  # the module has `write(pairs, path, languages)` too
    job: str = ""  # the class that fills its untranslated units, as `module:Class`
    forbidden: re.Pattern[str] | None = None  # characters that it cannot hold


NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

_XLIFF = Format("formats.xliff", job="documents.xliff_job:XliffDocument")
FORMATS = {
    ".tsv": Format("formats.table", writable=True),
    ".csv": Format("formats.table", writable=True),
    ".jsonl": Format("formats.jsonl", writable=True),
    ".tmx": Format("formats.tmx", writable=True, forbidden=NOT_IN_XML),
    **dict.fromkeys([".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff", ".txlf"], _XLIFF),
    ".mqxlz": Format("formats.mqxlz", job="documents.xliff_job:MemoqDocument"),
    ".po": Format("formats.po", job="documents.po_job:PoDocument"),
    ".pot": Format("formats.po", job="documents.po_job:PoDocument"),
    ".mo": Format("formats.po"),
    ".ts": Format("formats.qt", job="documents.qt_job:QtDocument"),
}
# A file of one of these is in one language. Their modules have `parse(content, path)`.
MONOLINGUAL = {
    ".json": "monolingual.json_file",
    ".yaml": "monolingual.yaml_file",
    ".yml": "monolingual.yaml_file",
    ".arb": "monolingual.arb",
    ".xml": "monolingual.android",
    ".strings": "monolingual.apple",
    ".properties": "monolingual.properties",
    ".md": "monolingual.markdown_file",
    ".markdown": "monolingual.markdown_file",
    ".html": "monolingual.html_file",
    ".htm": "monolingual.html_file",
    ".xhtml": "monolingual.html_file",
}
FILLED = {name: kind.job for name, kind in FORMATS.items() if kind.job} | MONOLINGUAL
# Their modules yield entries, and their `write` takes terms and notes.
GLOSSARIES = {
    ".tbx": Format("formats.tbx", writable=True),
    ".xml": Format("formats.tbx"),
    ".tsv": Format("formats.term_table", writable=True),
    ".csv": Format("formats.term_table", writable=True),
    ".txt": Format("formats.term_table"),
    ".tab": Format("formats.term_table"),
    ".utf8": Format("formats.term_table"),
}


def load(name: str) -> Any:
    """A module of the package, or with `module:Class` one of its classes."""
    module, _, member = name.partition(":")
    try:
        return resolve_name(f"seq2seq_online.{module}:{member}")
    except ModuleNotFoundError as error:
        raise CorpusError(
            f"This format needs {error.name}. Install seq2seq-online with its extra `formats`: "
            "pip install '.[formats]' in a clone."
        ) from None
