"""The table of formats. A format is a module with `read(path, languages)`."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from seq2seq_online.corpus.files import extension

# Modules go by name, so that a library is loaded only when a file needs it.
FORMATS = {".tsv": "tsv", ".po": "po", ".mo": "po"}


def format_of(path: Path) -> ModuleType:
    return import_module(f"{__package__}.{FORMATS[extension(path)]}")
