"""Filling the entries of a PO or POT file, with drafts or with a translator's confirmed text.

polib finds the entries, but its writer would re-wrap and reorder them and lose some comments. So
new text goes into the file's own lines, and a diff shows only what was filled.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import cast

import polib
from babel.core import UnknownLocaleError
from babel.messages.plurals import get_plural

from seq2seq_online.documents.placeholders import by_position, intact, placeholders, sigils_of
from seq2seq_online.documents.protocol import OpenUnit, Passage
from seq2seq_online.errors import CorpusError
from seq2seq_online.formats import po
from seq2seq_online.formats.languages import parse
from seq2seq_online.formats.marks import draft_in, is_marked
from seq2seq_online.formats.units import Languages, Reason, Skip, tidy

_MSGSTRS = re.compile(r'^[ \t]*msgstr.*(?:\s*\n[ \t]*(?:msgstr\[|").*)*', re.MULTILINE)
_FLAGS = re.compile(r"^[ \t]*#,(?=\s)", re.MULTILINE)
_AFTER_FLAGS = re.compile(r"^(?=[ \t]*(?:#\||msgctxt|msgid))", re.MULTILINE)
_FLAGS_AND_PREVIOUS = re.compile(r"^[ \t]*#(?:,\s|\|).*\n", re.MULTILINE)


class Document:
    def __init__(self, path: Path) -> None:
        catalogue, content = po.load(path)
        self._path = path
        self._catalogue = cast(polib.POFile, catalogue)
        self._header = dict(catalogue.metadata)
        self._has_plurals = any(any(entry.msgstr_plural.values()) for entry in catalogue)
        self._newline = "\r\n" if b"\r\n" in content else "\n"
        text = content.decode(catalogue.encoding).removeprefix("\ufeff")
        lines = [f"{line}\n" for line in re.split(r"\r\n?|\n", text.rstrip("\r\n"))]
        starts = [max((entry.linenum or 0) - 1, 0) for entry in self._catalogue]
        bounds = zip([0, *starts], [*starts, len(lines)], strict=True)
        self._top, *self._blocks = ("".join(lines[start:end]) for start, end in bounds)
        if not self._blocks:
            raise CorpusError(f"{path}: has no entries. Extract the messages again.")
        if self._header and not _MSGSTRS.search(self._top):
            raise CorpusError(f"{path}: the header is not the first entry. Move it to the top.")

    def declared_languages(self) -> set[Languages]:
        return {po.declared_languages(self._catalogue, self._path)}

    def untranslated(self, languages: Languages) -> Iterator[OpenUnit | Skip]:
        for index, entry in enumerate(self._catalogue):
            place = po.place_of(entry, index + 1, self._path)
            sources = _sources(entry)
            if entry.obsolete:
                yield Skip(Reason.OBSOLETE, place)
            elif any(draft_in(entry.msgid, text) for text in _texts(entry)):
                yield Skip(Reason.FUZZY if entry.fuzzy else Reason.TRANSLATED, place)
            elif "read-only" in entry.flags:  # Weblate's lock
                yield Skip(Reason.LOCKED, place)
            elif not all(map(str.strip, sources)):
                yield Skip(Reason.NO_TEXT, place)
            else:
                fill = partial(self._fill, index, sources, languages[1])
                context = tidy(entry.msgctxt or "")
                yield OpenUnit([Passage(text, context=context) for text in sources], fill, place)

    def unconfirmed(self, languages: Languages) -> Iterator[OpenUnit]:
        # Stored documents number their passages, so those with only a tool's mark must come last.
        for index, entry in sorted(enumerate(self._catalogue), key=lambda e: _only_marked(e[1])):
            sources = _sources(entry)
            drafts = _texts(entry)
            closed = (
                entry.obsolete or "read-only" in entry.flags or not all(map(str.strip, sources))
            )
            if closed or (any(drafts) and not entry.fuzzy and not _only_marked(entry)):
                continue
            forms = ["singular", "plural"] if entry.msgid_plural else [""]
            passages = [
                Passage(
                    source,
                    draft_in(source, draft),
                    note=" · ".join(filter(None, [form, entry.msgctxt, entry.comment])),
                    context=tidy(entry.msgctxt or ""),
                )
                for source, draft, form in zip(
                    sources, [drafts[0], drafts[-1]], forms, strict=False
                )
            ]
            yield OpenUnit(passages, partial(self._confirm, index, languages[1]))

    def to_bytes(self, languages: Languages) -> bytes:
        header = self._header
        header["Language"] = header.get("Language") or languages[1].replace("-", "_")
        if not header.get("Content-Type", "").lower().endswith("charset=utf-8"):
            header["Content-Type"] = "text/plain; charset=UTF-8"
        if "Plural-Forms" in header or any(entry.msgid_plural for entry in self._catalogue):
            header["Plural-Forms"] = self._plural_rule(languages[1])
        top = self._top
        if header != self._catalogue.metadata:
            fields = (polib.escape(f"{name}: {value}\n") for name, value in header.items())
            msgstr = "\n".join(['msgstr ""', *(f'"{field}"' for field in fields)])
            top, found = _MSGSTRS.subn(lambda _: msgstr, top, count=1)
            top = top if found else f'msgid ""\n{msgstr}\n\n{top}'
        return "".join([top, *self._blocks]).replace("\n", self._newline).encode()

    def _fill(self, index: int, sources: list[str], language: str, texts: list[str]) -> bool:
        entry = self._catalogue[index]
        sigils = sigils_of(entry.flags)
        if not all(intact(*pair, sigils) for pair in zip(sources, texts, strict=True)):
            return False
        if entry.msgid_plural:
            texts = _plural_texts(entry, self._plural_rule(language), *texts)
        self._write(index, texts, fuzzy=True)
        return True

    def _confirm(self, index: int, language: str, texts: list[str]) -> bool:
        if self._catalogue[index].msgid_plural:
            count, forms = po.plural_forms(self._plural_rule(language)) or (2, [1, 0])
            singular, plural = texts
            texts = [singular if count > 1 and n == forms[1] else plural for n in range(count)]
        self._write(index, texts, fuzzy=len(texts) > 2)  # nobody has seen the further forms
        return True

    def _write(self, index: int, texts: list[str], *, fuzzy: bool) -> None:
        entry = self._catalogue[index]
        keys = [f"msgstr[{n}]" for n in range(len(texts))] if entry.msgid_plural else ["msgstr"]
        lines = [f'{key} "{polib.escape(text)}"' for key, text in zip(keys, texts, strict=True)]
        block = _MSGSTRS.sub(lambda _: "\n".join(lines), self._blocks[index], count=1)
        if fuzzy and not entry.fuzzy:
            block, found = _FLAGS.subn("#, fuzzy,", block, count=1)
            block = block if found else _AFTER_FLAGS.sub("#, fuzzy\n", block, count=1)
        elif entry.fuzzy and not fuzzy:
            block = _FLAGS_AND_PREVIOUS.sub("", block)
            if flags := ", ".join(flag for flag in entry.flags if flag != "fuzzy"):
                block = _AFTER_FLAGS.sub(lambda _: f"#, {flags}\n", block, count=1)
        self._blocks[index] = block

    def _plural_rule(self, language: str) -> str:
        """The header's rule or, as a template has none, the usual one for the language."""
        rule = self._header.get("Plural-Forms", "")
        if po.plural_forms(rule):
            return rule
        if not self._has_plurals and (parsed := parse(language)):
            with suppress(UnknownLocaleError):
                return get_plural(parsed.language).plural_forms
        return get_plural("en").plural_forms  # what gettext assumes without a rule


def _sources(entry: polib.POEntry) -> list[str]:
    return [entry.msgid, entry.msgid_plural] if entry.msgid_plural else [entry.msgid]


def _texts(entry: polib.POEntry) -> list[str]:
    return [text for _, text in sorted(entry.msgstr_plural.items())] or [entry.msgstr]


def _only_marked(entry: polib.POEntry) -> bool:
    """Whether nothing but a tool's mark in its text shows that the entry is unfinished."""
    return not entry.fuzzy and is_marked(entry.msgid, _texts(entry)[0])


def _plural_texts(entry: polib.POEntry, rule: str, singular: str, plural: str) -> list[str]:
    """A text for each form. The singular goes only where its placeholders are enough."""
    count, forms = po.plural_forms(rule) or (2, [1, 0])
    sigils = sigils_of(entry.flags)
    needed = placeholders(entry.msgid_plural, sigils)
    # "One file" will do for 1 alone, but not for Russian's 21, or where Python counts arguments.
    lenient = {"c-format", "python-brace-format"}
    if not by_position(needed):
        lenient.add("python-format")
    may_omit = (
        forms.count(forms[1]) == 1
        and not placeholders(entry.msgid, sigils)
        and all(flag in lenient for flag in entry.flags if flag.endswith("-format"))
    )
    fits = count > 1 and (may_omit or intact(entry.msgid_plural, singular, sigils))
    return [singular if fits and form == forms[1] else plural for form in range(count)]
