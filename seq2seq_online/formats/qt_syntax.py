"""The messages of a Qt `.ts` file, and splices of its text that change nothing else."""

import html
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from seq2seq_online.errors import CorpusError, OtherFormatError
from seq2seq_online.files import open_binary
from seq2seq_online.formats import plurals, qt_plurals, xml_files
from seq2seq_online.formats.contexts import first_context, key_in
from seq2seq_online.formats.languages import agrees
from seq2seq_online.formats.path_languages import languages_in
from seq2seq_online.formats.splicing import Splice, TextFile, decoded, newline_of, spliced
from seq2seq_online.formats.xml_files import Element, name_of

UNFINISHED = "unfinished"

_START = re.compile(rb"[\xef\xbb\xbf\xff\xfe]*\s*<(?:\?xml|!|TS\b)")
_ATTRIBUTE = re.compile(r"""\s++([^\s=]++)\s*+=\s*+(?:"[^"]*+"|'[^']*+')""")
_BYTE = re.compile(r"x([0-9a-fA-F]{1,4})|([0-9]{1,5})")
_CONTROL = re.compile("[\0-\x08\x0b-\x1f]")


class Message:
    def __init__(self, element: Element, group: str) -> None:
        self.element, self.group = element, group  # Qt's "context", which is mostly a class
        self.children = {name_of(child): child for child in element}
        self.source, self.is_plural = self.field("source"), element.get("numerus") == "yes"
        self.translation = self.children.get("translation")
        self.type = UNFINISHED if self.translation is None else self.translation.get("type", "")
        self.holders: list[Element] = []  # of each form's text
        if self.translation is not None:
            forms = self.translation.findall("numerusform")
            self.holders = forms if self.is_plural else [self.translation]
        self.texts = [_text(_longest(holder)) for holder in self.holders]

    @property
    def is_obsolete(self) -> bool:
        return self.type in ("vanished", "obsolete")

    @property
    def has_text(self) -> bool:
        return any(self.texts)

    @property
    def is_finished(self) -> bool:
        return self.has_text and not self.type

    @property
    def context(self) -> str:
        names = self.field("comment"), key_in(self.element.get("id", "")), self.group
        return first_context(names, self.source)

    def field(self, name: str) -> str:
        return _text(self.children[name]) if name in self.children else ""

    def text(self, index: int) -> str:
        return self.texts[index] if index < len(self.texts) else ""

    def forms(self, language: str) -> list[plurals.Form]:
        """Empty unless it is a plural, whose forms all have one source."""
        if not self.is_plural:
            return []
        rule = qt_plurals.rule_of(language)
        return plurals.forms_of(self.source, self.source, rule, self.context)


class Catalogue:
    def __init__(self, file: TextFile) -> None:
        content, path = file.content, file.path
        self._file, self.content, self.path = file, content, path
        self.root, self.places = xml_files.with_places(content, "TS", path)
        self.newline = newline_of(content)
        self.source_language = self.root.get("sourcelanguage", "")
        self.language = self.root.get("language", "")
        self.messages: list[Message] = []
        for group in self.root.iterchildren("context"):
            name = group.findtext("name", "")
            self.messages += [Message(each, name) for each in group.iterchildren("message")]
        for byte in self.root.iter("byte"):
            if not _character(byte):
                raise CorpusError(
                    f"{path}, line {byte.sourceline}: <byte> is no character. Mend it."
                )

    @cached_property
    def target_language(self) -> str:
        """Nothing if it declares the language of its sources, as a copy of `app_en.ts` does."""
        return "" if self._is_the_sources(self.language) else self.language

    @cached_property
    def is_template(self) -> bool:
        """Whether its translations, if any, are in the language of its sources."""
        named = languages_in(self.path)[-1:]
        return bool(self.language) and all(map(self._is_the_sources, (self.language, *named)))

    def place_of(self, message: Message) -> str:
        return f"{self.path}, line {self._file.line_of(self.places[message.element].start)}"

    def edited(self, splices: Iterable[Splice]) -> "Catalogue":
        return Catalogue(replace(self._file, content=spliced(self.content, splices)))

    def to_bytes(self, splices: Iterable[Splice]) -> bytes:
        return self._file.encoded(spliced(self.content, splices), "xmlcharrefreplace")

    def spelling(self, element: Element) -> str:
        return self.content[slice(*self.places[element].span)]

    def gap_before(self, element: Element) -> str:
        """The line break and indentation that set it off, if any."""
        start = self.places[element].start
        found = re.search(r"\n([ \t]*)\Z", self.content[max(0, start - 80) : start])
        return self.newline + found[1] if found else ""

    def with_attribute(self, element: Element, name: str, value: str) -> Splice:
        """An empty value removes it."""
        place, spelt = self.places[element], f' {name}="{html.escape(value)}"' if value else ""
        at = place.start + len(f"<{element.tag}")
        while found := _ATTRIBUTE.match(self.content, at, place.inner_start):
            if found[1] == name:
                return *found.span(), spelt
            at = found.end()
        return at, at, spelt

    def with_translation(self, message: Message, texts: Sequence[str], type: str) -> Splice:
        """Shorter length variants stay, as do forms beyond `texts` that have a text."""
        if not message.is_plural and message.holders:
            holder = message.holders[0]
            return self._replacing(message, self._inside(holder, texts[0]), type, _variants(holder))
        forms = [
            f"<numerusform{_variants(holder)}>{self._inside(holder, text)}</numerusform>"
            for holder, text in zip(message.holders, texts, strict=False)
        ]
        forms += map(self._form, texts[len(forms) :])
        spare = list(zip(message.holders, message.texts, strict=True))[len(texts) :]
        if any(text for _, text in spare):
            forms += [self.spelling(holder) for holder, _ in spare]
        inside = self._listed(message, forms) if message.is_plural else self.escaped(texts[0])
        return self._replacing(message, inside, type)

    def with_new_translation(
        self, message: Message, texts: Sequence[str], is_plural: bool
    ) -> Splice:
        """A draft that keeps nothing of the old one."""
        forms = list(map(self._form, texts))
        inside = self._listed(message, forms) if is_plural else self.escaped("".join(texts))
        return self._replacing(message, inside, UNFINISHED)

    def with_child(self, message: Message, name: str, spelt: str) -> Splice:
        """One that the message lacks goes last, but before a tool's own data."""
        if name in message.children:
            return *self.places[message.children[name]].span, spelt
        own = [each for each in message.element if not re.match("userdata|extra-", name_of(each))]
        if not own:
            return *self.places[message.element].span, self.spelling(message.element)
        at = self.places[own[-1]].end
        return at, at, self.gap_before(own[-1]) + spelt

    def escaped(self, text: str) -> str:
        """As Linguist spells it, so that saving the file there changes nothing."""
        text = html.escape(text).replace("&#x27;", "&apos;")
        text = _CONTROL.sub(lambda found: f'<byte value="x{ord(found[0]):x}"/>', text)
        return text.replace("\n", self.newline)

    def _replacing(self, message: Message, inside: str, type: str, variants: str = "") -> Splice:
        attributes = (f' type="{type}"' if type else "") + variants
        spelt = f"<translation{attributes}>{inside}</translation>"
        return self.with_child(message, "translation", spelt)

    def _inside(self, holder: Element, text: str) -> str:
        place, longest = self.places[holder], _longest(holder)
        splices = []
        if text != _text(longest):
            if longest is holder:
                return self.escaped(text)
            spelt = f"<lengthvariant>{self.escaped(text)}</lengthvariant>"
            splices.append((*self.places[longest].span, spelt))
        return spliced(self.content, splices, (place.inner_start, place.inner_end))

    def _form(self, text: str) -> str:
        return f"<numerusform>{self.escaped(text)}</numerusform>"

    def _listed(self, message: Message, forms: list[str]) -> str:
        gap = self.gap_before(next(iter(message.element), message.element))
        step = gap.removeprefix(self.gap_before(message.element)) if gap else ""
        return "".join(gap + step.strip("\r\n") + form for form in forms) + gap

    def _is_the_sources(self, code: str) -> bool:
        return agrees((code, ""), (self.source_language or "en", ""))


def load(path: Path) -> Catalogue:
    with open_binary(path) as file:  # before the limit on size, since a video may be a `.ts` too
        if not _START.match(file.read(4096).replace(b"\0", b"")):
            raise OtherFormatError(
                f"{path}: is not a Qt translation file, and may be TypeScript. "
                "Give the file that lupdate writes, or the program's JSON messages."
            )
    return Catalogue(decoded(path, xml_files.declared_encoding))


def _longest(holder: Element) -> Element:
    """Qt puts the longest of several length variants first."""
    return next(holder.iterchildren("lengthvariant"), holder)


def _variants(holder: Element) -> str:
    return "" if _longest(holder) is holder else ' variants="yes"'


def _text(element: Element) -> str:
    rest = (_character(child) + (child.tail or "") for child in element)
    return (element.text or "") + "".join(rest)


def _character(element: Element) -> str:
    """What a `byte` stands for, which is mostly a character that XML forbids."""
    found = element.tag == "byte" and _BYTE.fullmatch(element.get("value", ""))
    if not found:
        return ""
    code = int(found[1], 16) if found[1] else int(found[2])
    return "" if 0xD800 <= code <= 0xDFFF else chr(code)
