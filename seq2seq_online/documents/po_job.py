"""Filling the entries of a PO or POT file, with drafts or with a translator's confirmed text.

New text goes into the file's own lines, so that a diff shows only what was filled.
"""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path

from seq2seq_online.documents import po_merge
from seq2seq_online.documents.po_checks import Msgstr
from seq2seq_online.documents.protocol import OpenUnit, Passage
from seq2seq_online.documents.releases import Holdings
from seq2seq_online.errors import CorpusError
from seq2seq_online.formats import plurals, po
from seq2seq_online.formats.languages import parse
from seq2seq_online.formats.marks import draft_in, is_marked
from seq2seq_online.formats.po_syntax import (
    BYTE_ESCAPE,
    Entry,
    load,
    quoted,
    with_fuzzy,
    without_fuzzy,
)
from seq2seq_online.formats.splicing import spliced
from seq2seq_online.formats.units import Languages, Reason, Skip, tidy


class PoDocument:
    SIGN = re.compile(rb'msgid\s*+(?:""\s*+)*+"[^"]')  # a header alone holds nothing

    def __init__(self, path: Path) -> None:
        self._path, self._catalogue = path, load(path)
        if not self._catalogue.entries:
            raise CorpusError(f"{path}: has no entries. Extract the messages again.")
        self._written: dict[tuple[int, ...], str] = {}  # entries' new lines, by their offsets
        self._rule = lru_cache(lambda code: po.plural_rule(self._catalogue, self._locale(code)))

    def declared_languages(self) -> set[Languages]:
        return {po.declared_languages(self._catalogue, self._path)}

    def holdings(self) -> Holdings:
        return po_merge.holdings(self._catalogue)

    def take_in(self, newer: "PoDocument") -> set[int]:
        self._catalogue, changed = po_merge.merged(self._catalogue, newer._catalogue, self._path)
        return changed

    def untranslated(self, languages: Languages) -> Iterator[OpenUnit | Skip]:
        for number, entry in enumerate(self._catalogue.entries, 1):
            place = po.place_of(entry, number, self._path)
            if entry.obsolete:
                yield Skip(Reason.OBSOLETE, place)
                continue
            msgstrs = self._msgstrs(entry, languages)
            if all(map(_draft, msgstrs)):
                yield Skip(Reason.FUZZY if entry.fuzzy else Reason.TRANSLATED, place)
            elif "read-only" in entry.flags:  # Weblate's lock
                yield Skip(Reason.LOCKED, place)
            elif entry.binary or not po.has_text(entry):
                yield Skip(Reason.NO_TEXT, place)
            else:
                empty = [each for each in msgstrs if not _draft(each)]
                yield OpenUnit(list(map(_passage, empty)), partial(self._fill, msgstrs), place)

    def unconfirmed(self, languages: Languages) -> Iterator[OpenUnit]:
        for _, unit in self._unconfirmed(languages):
            yield unit

    def unconfirmed_as_before(self, languages: Languages) -> Iterator[OpenUnit]:
        """Up to 0.4, a plural was two segments, and was not offered if any form was final."""
        units = sorted(self._unconfirmed(languages), key=lambda each: _only_marked(each[0]))
        for entry, unit in units:
            if any(entry.texts) and not entry.fuzzy and not _only_marked(entry):
                unit = unit._replace(numbered=())
            elif forms := [each.form for each in unit.passages if each.form]:
                singular = next((form.index for form in forms if form.serves_one), 0)
                unit = unit._replace(numbered=(singular, plurals.general_form(forms[0].of.rule)))
            yield unit

    def others(self, languages: Languages) -> Iterator[OpenUnit]:
        for entry in self._catalogue.entries:
            if entry.obsolete or entry.binary or not po.has_text(entry):
                continue
            msgstrs, locked = self._msgstrs(entry, languages), "read-only" in entry.flags
            if locked or not _waits(msgstrs):
                unit = self._for_a_person(msgstrs)
                yield unit._replace(passages=[each.as_finished(locked) for each in unit.passages])

    def to_bytes(self, languages: Languages) -> bytes:
        catalogue, written = self._catalogue, dict(self._written)
        header = catalogue.header or Entry(texts=[""])
        if catalogue.charset != "utf-8":  # escaped bytes would stay in the old charset
            for entry in [header, *catalogue.entries]:
                comments, keywords, msgstrs = catalogue.parts_of(entry)
                if BYTE_ESCAPE.search(keywords + msgstrs) and entry.offsets not in written:
                    written[entry.offsets] = comments + catalogue.spelt(entry, entry.texts)
        lines = self._header_lines(header.texts[0], languages)
        if lines != header.texts[0]:
            strings = "\n".join(map(quoted, re.findall(r".*\n", lines)))
            block = f'{catalogue.parts_of(header)[0]}msgid ""\nmsgstr ""\n{strings}'
            written[header.offsets] = block if catalogue.header else f"{block}\n\n"
        splices = [(start, end, block) for (start, *_, end), block in written.items()]
        text = spliced(catalogue.text, splices).rstrip("\n") + "\n"
        return text.replace("\n", catalogue.newline).encode()

    def _unconfirmed(self, languages: Languages) -> Iterator[tuple[Entry, OpenUnit]]:
        for entry in self._catalogue.entries:
            if entry.obsolete or "read-only" in entry.flags or not po.has_text(entry):
                continue
            if _waits(msgstrs := self._msgstrs(entry, languages)):
                yield entry, self._for_a_person(msgstrs)

    def _for_a_person(self, msgstrs: list[Msgstr]) -> OpenUnit:
        lines = self._catalogue.remarks_on(msgstrs[0].entry)
        comment = "\n".join(map(str.strip, lines)).strip()
        passages = [_passage(each, comment) for each in msgstrs]
        return OpenUnit(passages, partial(self._write, msgstrs, fuzzy=False))

    def _msgstrs(self, entry: Entry, languages: Languages) -> list[Msgstr]:
        if not entry.plural:
            return [Msgstr(entry)]
        rule, context = self._rule(languages[1]), entry.msgctxt or ""
        forms = plurals.forms_of(entry.msgid, entry.plural, rule, context, entry.flags)
        return [Msgstr(entry, form) for form in forms]

    def _locale(self, language: str) -> str:
        """The file's own, unless it is only a language and the model's has a country."""
        declared = po.declared_languages(self._catalogue, self._path)[1]
        return declared if (parsed := parse(declared)) and parsed.territory else language

    def _fill(self, msgstrs: list[Msgstr], texts: list[str]) -> bool:
        new = iter(texts)
        return self._write(msgstrs, [_draft(each) or next(new) for each in msgstrs], fuzzy=True)

    def _write(self, msgstrs: list[Msgstr], texts: list[str], *, fuzzy: bool) -> bool:
        texts = [each.as_written(text) for each, text in zip(msgstrs, texts, strict=True)]
        if any(map(Msgstr.objections, msgstrs, texts)):
            return False
        entry = msgstrs[0].entry
        comments = self._catalogue.parts_of(entry)[0]
        if fuzzy != entry.fuzzy:
            comments = with_fuzzy(comments) if fuzzy else without_fuzzy(comments)
        self._written[entry.offsets] = comments + self._catalogue.spelt(entry, texts)
        return True

    def _header_lines(self, lines: str, languages: Languages) -> str:
        declared, wanted = self._catalogue.declared, {}
        if declared("Language") in ("", "LANGUAGE"):
            wanted["Language"] = self._locale(languages[1]).replace("-", "_")
        if set(re.findall(r"charset=(\S*)", lines.lower())) != {"utf-8"}:
            wanted["Content-Type"] = "text/plain; charset=UTF-8"
        has_plurals = any(entry.plural for entry in self._catalogue.entries)
        if declared("Plural-Forms") or has_plurals:
            rule = self._rule(languages[1]).header
            wanted |= {"Plural-Forms": rule} if rule != declared("Plural-Forms") else {}
        for name, value in wanted.items():
            line = f"{name}: {value}"
            lines, found = re.subn(rf"(?im)^[ \t]*+{name}:.*", line.replace("\\", r"\\"), lines)
            lines = (lines.rstrip("\n") + "\n").lstrip("\n") + ("" if found else f"{line}\n")
        return lines


def _draft(msgstr: Msgstr) -> str:
    entry, index = msgstr.entry, msgstr.form.index if msgstr.form else 0
    text = entry.texts[index] if index < len(entry.texts) else ""
    return text and draft_in(entry.msgid, text) and draft_in(entry.plural or entry.msgid, text)


def _waits(msgstrs: list[Msgstr]) -> bool:
    entry = msgstrs[0].entry
    return entry.fuzzy or not all(map(_draft, msgstrs)) or _only_marked(entry)


def _passage(msgstr: Msgstr, comment: str = "") -> Passage:
    entry, form = msgstr.entry, msgstr.form
    return Passage(
        form.source if form else entry.msgid,
        _draft(msgstr),
        note=" · ".join(filter(None, [form.note if form else "", entry.msgctxt, entry.note])),
        context=form.context if form else tidy(entry.msgctxt or ""),
        max_length=msgstr.max_length,
        problems=msgstr.problems,
        form=form,
        comment=comment,
        position=(entry.line,),
    )


def _only_marked(entry: Entry) -> bool:
    """Whether nothing but a tool's mark in its text shows that the entry is unfinished."""
    return not entry.fuzzy and is_marked(entry.msgid, entry.texts[0])
