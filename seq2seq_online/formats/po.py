"""Gettext catalogues: PO, and MO, its compiled form."""

import gettext
import re
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polib

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import extension, open_binary
from seq2seq_online.formats.languages import agrees, describe, parse
from seq2seq_online.formats.marks import judged
from seq2seq_online.formats.path_languages import gettext_folder, languages_in, other_language
from seq2seq_online.formats.units import Languages, Reason, Record, Skip, Unit, turned_round

Catalogue = polib.POFile | polib.MOFile


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    catalogue, _ = load(path)
    source, target = declared_languages(catalogue, path)
    found = describe((source, target))
    if not target:
        named = languages_in(path)  # a catalogue is named for the language of its translations
        target = named[0] if len(named) == 1 else other_language(path, languages)
        found = f"its path says {target}" if target else found
    forward = agrees((source, target), languages)
    backward = agrees((source or "en", target), languages[::-1])  # msgids are English by custom
    _, forms = plural_forms(catalogue.metadata.get("Plural-Forms", "")) or (2, [1, 0])
    for number, entry in enumerate(catalogue, 1):
        place = place_of(entry, number, path)
        text = entry.msgstr_plural.get(forms[1], "") if entry.msgid_plural else entry.msgstr
        if not (forward or backward):
            yield Skip(Reason.OTHER_LANGUAGES, f"{place}: {found}")
        elif entry.obsolete:
            yield Skip(Reason.OBSOLETE, place)
        elif not entry.msgid.strip():
            yield Skip(Reason.NO_TEXT, place)
        elif not text.strip():
            yield Skip(Reason.UNTRANSLATED, place)
        elif isinstance(entry, polib.POEntry) and entry.fuzzy:
            yield Skip(Reason.FUZZY, place)
        else:
            unit = judged(Record(entry.msgid, text, entry.msgctxt or ""), place)
            yield unit if forward else turned_round(unit)


def load(path: Path) -> tuple[Catalogue, bytes]:
    """The catalogue, and the bytes that it was read from."""
    with open_binary(path) as file:
        content = file.read()
    compiled = extension(path) == ".mo"
    # polib cannot unpack gzip, and given a string it would also end lines at U+2028.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "catalogue")
        copy.write_bytes(content)
        try:
            catalogue = polib.mofile(str(copy)) if compiled else polib.pofile(str(copy))
        except UnicodeError as error:
            raise CorpusError(
                f"{path}: the text is not in {polib.detect_encoding(str(copy))}. "
                "Save it as UTF-8 (not UTF-16), with charset=UTF-8 in its header."
            ) from error
        except (OSError, ValueError, LookupError, struct.error) as error:
            reason = str(error).replace(f"{copy} ", "")
            raise CorpusError(f"{path}: {reason}. Mend it, or export it again.") from error
    if not compiled:
        _check_lines(content, path)
    elif not content.endswith(b"\0"):
        raise CorpusError(f"{path}: the file is cut short. Compile it again.")
    return catalogue, content


def declared_languages(catalogue: Catalogue, path: Path) -> Languages:
    header = catalogue.metadata
    target = header.get("Language", "")
    if not parse(target):  # empty, or still the template's `LANGUAGE`
        target = gettext_folder(path)
    return header.get("X-Source-Language", ""), target


def plural_forms(rule: str) -> tuple[int, list[int]] | None:
    """The number of forms and the form of each count from 0, if the header's rule is valid."""
    if found := re.search(r"nplurals\s*=\s*(\d+)\s*;\s*plural\s*=([^;]+)", rule):
        try:
            return int(found[1]), list(map(gettext.c2py(found[2].strip()), range(200)))
        except (ValueError, ZeroDivisionError):
            pass
    return None


def place_of(entry: object, number: int, path: Path) -> str:
    line = getattr(entry, "linenum", None)
    return f"{path}, entry {number}" + (f" (line {line})" if line else "")


def _check_lines(content: bytes, path: Path) -> None:
    """polib lets a lost quotation mark or msgstr pass, and then gives the wrong text."""
    cure = "Add it, or fetch the file again if it was cut short."
    unanswered = 0
    for number, line in enumerate(map(bytes.strip, content.splitlines()), 1):
        if line.startswith((b"msg", b'"')) and not re.search(rb'".*"$', line):
            raise CorpusError(f"{path}, line {number}: no closing quotation mark. {cure}")
        if line.startswith(b"msgstr"):
            unanswered = 0
        elif re.match(rb"msgid\s", line):
            if unanswered:
                break
            unanswered = number
    if unanswered:
        raise CorpusError(f"{path}, line {unanswered}: the entry has no msgstr. {cure}")
