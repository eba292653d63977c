"""An uploaded file with its existing translation, and which of two files is which."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from seq2seq_online.corpus import Report
from seq2seq_online.documents.folder_job import translated_name
from seq2seq_online.errors import CorpusError
from seq2seq_online.formats.kinds import MONOLINGUAL
from seq2seq_online.formats.languages import agrees, describe, parse
from seq2seq_online.formats.path_languages import languages_in
from seq2seq_online.formats.units import Languages
from seq2seq_online.monolingual.loading import File
from seq2seq_online.monolingual.outline import Outline
from seq2seq_online.server.incoming.uploads import as_file, suffix_of, uploaded
from seq2seq_online.server.replies import RequestError, invalid


class Upload(NamedTuple):
    """Its fields are columns of `documents`."""

    name: str
    content: bytes
    translation_name: str | None = None
    translation: bytes | None = None

    @contextmanager
    def as_files(self, report: Report | None = None) -> Iterator[tuple[Path, Path | None]]:
        """An empty translation counts as none."""
        suffix = PurePath(self.name).suffix.lower()
        with as_file(self.name, self.content, suffix, report) as source:
            if not self.translation:
                yield source, None
                return
            with as_file(self.translation_label, self.translation, suffix, report) as translation:
                yield source, translation

    @property
    def translation_label(self) -> str:
        """Android's and Apple's files have one name in every language."""
        is_same = self.translation_name == self.name
        return f"{self.translation_name}{' (the translation)' * is_same}"

    def texts(self) -> Iterator[str]:
        """All that monolingual files hold, without escapes, whether it is a segment or not."""
        if is_monolingual(self.name):
            for content in filter(None, [self.content, self.translation]):
                for node in _outline(self.name, content).root.walk():
                    yield from (text.value for text in node.texts)


def is_monolingual(name: str) -> bool:
    return PurePath(name).suffix.lower() in MONOLINGUAL


def alone(name: str) -> Path:
    """A path at which only the name tells a language, and no folder of the server's."""
    return Path("/", name)


def download_name(name: str, translation_name: str | None, languages: Languages) -> str:
    if is_monolingual(name):
        return translation_name or translated_name(Path(name), languages).name
    return re.sub(r"(?i)\.pot$", ".po", name)


def received(fields: dict[str, Any], field: str, languages: Languages) -> Upload:
    """With `translation`, or with `other` if the caller does not know which is the source."""
    if "translation" in fields and "other" in fields:
        raise invalid("Give translation or other, not both.")
    first = uploaded(fields, field)
    second_field = "other" if "other" in fields else "translation"
    if second_field not in fields:
        if is_monolingual(first[0]):
            _check_source(first[0], _language(*first), languages)
        return Upload(*first)
    second = uploaded(fields, second_field)
    _check_formats(first[0], second[0])
    if second_field == "other":
        first, second = _source_first(first, second, languages)
    upload = Upload(*first, *second)
    _check_source(upload.name, _language(*first), languages)
    _check_translation(upload, languages)
    return upload


def _check_formats(one: str, other: str) -> None:
    if not is_monolingual(one):
        raise CorpusError(f"{one}: only {', '.join(MONOLINGUAL)} files come with a translation.")
    if not is_monolingual(other) or MONOLINGUAL[suffix_of(other)] != MONOLINGUAL[suffix_of(one)]:
        raise CorpusError(f"{other}: is not of the format of {one}, so cannot be its translation.")


def _source_first(
    one: tuple[str, bytes], other: tuple[str, bytes], languages: Languages
) -> list[tuple[str, bytes]]:
    """Sure only if the names differ in nothing but a language, and just one is the target."""
    if _without_language(one[0], languages) == _without_language(other[0], languages):
        codes = _language(*one), _language(*other)
        is_target = [bool(code) and agrees(("", code), languages) for code in codes]
        if is_target[0] != is_target[1]:
            return [other, one] if is_target[0] else [one, other]
    message = f"Nothing tells whether one of {one[0]} and {other[0]} translates the other."
    raise RequestError(409, "Unpaired", message)


def _check_source(name: str, code: str, languages: Languages) -> None:
    if not agrees((code, ""), languages):
        raise CorpusError(
            f"{name}: its name or content says {code}, but the model is {describe(languages)}. "
            f"Give the {languages[0]} file as the source, or correct the name."
        )


def _check_translation(upload: Upload, languages: Languages) -> None:
    assert upload.translation_name and upload.translation is not None
    label = upload.translation_label
    if upload.translation == upload.content:
        raise CorpusError(f"{label}: is only a copy of {upload.name}. Give the source alone.")
    declared = upload.translation and _outline(upload.name, upload.translation, label).language
    # A translation that began as a copy may still declare the source's language.
    is_telling = declared and not agrees((declared, ""), languages)
    code = str(declared) if is_telling else _named(upload.translation_name)
    if not agrees(("", code), languages):
        raise CorpusError(
            f"{label}: its name or content says {code}, but the model is {describe(languages)}. "
            f"Give the {languages[1]} translation, or correct the name."
        )


def _language(name: str, content: bytes) -> str:
    declared = _outline(name, content).language if content else ""
    return declared if declared and parse(declared) else _named(name)


def _named(name: str) -> str:
    return next(iter(languages_in(alone(name))), "")


def _without_language(name: str, languages: Languages) -> str:
    codes = "|".join(re.escape(re.split("[-_]", code)[0]) for code in languages)
    return re.sub(rf"(?i)(?:^|[-_. ])(?:{codes})(?:[-_]\w{{2,4}})?$", "", PurePath(name).stem)


def _outline(name: str, content: bytes, label: str = "") -> Outline:
    with as_file(label or name, content, suffix_of(name)) as path:
        return File(path).outline
