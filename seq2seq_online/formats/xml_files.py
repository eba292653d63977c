"""Parsing XML within limits, without ever reading a DTD or an entity from outside the file."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from lxml import etree

from seq2seq_online.errors import CorpusError, OtherFormatError
from seq2seq_online.files import MIB, NESTING, open_binary
from seq2seq_online.formats.splicing import Limits

Element: TypeAlias = etree._Element
Names: TypeAlias = tuple[str, ...]
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"

# docs/files.md states these. A parsed tag or attribute takes up to 300 bytes, however short it is.
FILE_NODES = 10_000_000  # tags and attributes in a file that is loaded whole
UNIT_ELEMENTS = 50_000
UNIT_BYTES = 16 * MIB  # in a file that is streamed

_CHUNK = 2**15
_OPTIONS: dict[str, Any] = {
    "resolve_entities": "internal",
    "load_dtd": False,
    "no_network": True,
    "strip_cdata": False,
    "huge_tree": True,  # SDLXLIFF embeds the whole original document as one text
}
_WIDE_CODECS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_PROLOGUE = re.compile(r"(\ufeff|\xef\xbb\xbf|)([ \t\r\n]*)(<\?xml\s[^>]*>)")
_WIDE_NAME = re.compile(r"(?:utf-?(?:16|32)|ucs-?[24]|unicode)[-\w]*", re.IGNORECASE)
_COUNT_ELEMENTS = etree.XPath("count(descendant::*)")
_IS_TOO_DEEP = etree.XPath(f"boolean({'/'.join('*' * (NESTING + 1))})")
_QUOTED = r""""[^"]*+"|'[^']*+'"""
# What is never closed runs to the end. To look again from each `<` in it would take quadratic time.
_COMMENT = r"<!--.*?(?:-->|\Z)"
_MARKUP = re.compile(
    rf"(?s)<!\[CDATA\[.*?(?:\]\]>|\Z)|<\?xml\s.*?(?:\?>|\Z)|(?P<alone>{_COMMENT}|<\?.*?(?:\?>|\Z))"
    rf"|<!DOCTYPE(?:{_QUOTED}|\[(?:{_COMMENT}|{_QUOTED}|[^\]])*+\]?|[^>])*+>?"
    rf"|(?P<end></[^>]*+>?)|(?P<start><(?:{_QUOTED}|[^>])*+>?)"
)


class Offsets(NamedTuple):
    """Where an element is in its file's text, and where its content is."""

    start: int
    inner_start: int
    inner_end: int
    end: int

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end


def declared_encoding(raw: bytes) -> str:
    found = re.match(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""", raw)
    return _WIDE_NAME.sub("UTF-8", found[1].decode()) if found else "UTF-8"


def with_places(content: str, root_name: str, path: Path) -> tuple[Element, dict[Element, Offsets]]:
    """For a file that is edited as text, since lxml gives no offsets and respells what it writes.

    Comments have places too.
    """
    limits, places, opened = Limits(content, path), list[Offsets](), list[int]()
    for found in _MARKUP.finditer(content):
        start, end = found.span()
        if found["end"] and opened:
            index = opened.pop()
            places[index] = places[index]._replace(inner_end=start, end=end)
        elif found["start"] or (found["alone"] and opened):
            limits.count(start, len(opened))
            if found["start"] and not found[0].endswith("/>"):
                opened.append(len(places))
            places.append(Offsets(start, end, end, end))
    as_utf8 = re.sub(r"""^(\s*<\?xml[^>]*?encoding\s*=\s*["'])[\w.-]+""", r"\1UTF-8", content)
    root = parse(as_utf8.encode(), root_name, path)
    elements = list(root.iter())
    if len(elements) != len(places):
        raise CorpusError(f"{path}: one of its entities holds tags. Write them in its place.")
    return root, dict(zip(elements, places, strict=True))


def name_of(element: Element) -> str:
    """The tag without its namespace; "" for a comment or a processing instruction."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def parse(content: bytes, root_name: str, path: Path) -> Element:
    if content.count(b"<") + content.count(b"=") > FILE_NODES:
        raise CorpusError(
            f"{path}: has over {FILE_NODES:,} tags and attributes, which is the limit. Split it."
        )
    parser = etree.XMLParser(**_OPTIONS)
    with _named_errors(path):
        parser.feed(_with_sound_prologue(content[:_CHUNK]))
        for start in range(_CHUNK, len(content), _CHUNK):
            parser.feed(content[start : start + _CHUNK])
        root = parser.close()
    _check_root(root, (root_name,), path)
    if _IS_TOO_DEEP(root):
        raise _too_deep(path)
    return root


def stream(path: Path, roots: Names, names: Names) -> Iterator[tuple[Element, str]]:
    """Yields each element of these `names`, with its place, and frees it to keep RAM flat."""
    parser = etree.XMLPullParser(tag=[f"{{*}}{name}" for name in names], **_OPTIONS)
    number = size = tags = 0  # the last two are of the unit that is still being read
    with open_binary(path) as file, _named_errors(path):
        chunk = _with_sound_prologue(file.read(_CHUNK))
        _check_start(chunk, roots, path)
        while chunk:
            if size > UNIT_BYTES or tags > 2 * UNIT_ELEMENTS + _CHUNK:
                raise _too_large(f"{path}, unit {number + 1}")
            size, tags = size + len(chunk), tags + chunk.count(b"<")
            parser.feed(chunk)
            for _, element in parser.read_events():
                number, size, tags = number + 1, 0, 0
                yield element, checked_place(element, number, path)
                del element[:]
                while element.getprevious() is not None:
                    del element.getparent()[0]
            chunk = file.read(_CHUNK)
        _check_root(parser.close(), roots, path)


def checked_place(unit: Element, number: int, path: Path) -> str:
    """Where the unit is. Raises CorpusError if it is past a limit."""
    line = unit.sourceline
    exact = line < 65535  # beyond that, libxml2 only estimates an element's line
    place = f"{path}, unit {number}" + (f" (line {line})" if exact else "")
    elements = _COUNT_ELEMENTS(unit)
    if elements > UNIT_ELEMENTS:
        raise _too_large(place)
    if elements > NESTING and _IS_TOO_DEEP(unit):
        raise _too_deep(place)
    return place


def _with_sound_prologue(head: bytes) -> bytes:
    """Mends two slips of the scripts that write XML, neither of which leaves any doubt.

    White space before the declaration goes after it, which keeps the numbers of the lines. A
    declaration that can be read a byte at a time is not in UTF-16, whatever it says.
    """
    codec = _WIDE_CODECS.get(head[:2], "latin-1")
    found = _PROLOGUE.match(head.decode(codec, "replace"))
    if not found:
        return head
    mark, space, declaration = found.groups()
    if codec == "latin-1":
        declaration = _WIDE_NAME.sub("UTF-8", declaration)
    return (mark + declaration + space).encode(codec) + head[len(found[0].encode(codec)) :]


@contextmanager
def _named_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        reason = " ".join(error.msg.split())
        if reason.startswith("Excessive depth"):
            raise _too_deep(path) from error
        if reason.startswith(("Document is empty", "no element found")):
            raise CorpusError(f"{path}: is empty. Export it again.") from error
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise CorpusError(f"{path}: does not fit in RAM. Split it.") from error
        raise CorpusError(
            f"{path}: not well-formed XML ({reason}). Mend that place, or export it again."
        ) from error


def _check_start(head: bytes, roots: Names, path: Path) -> None:
    """Names another format at once, which would otherwise pass for one endless unit."""
    parser = etree.XMLPullParser(["start"], **_OPTIONS)
    parser.feed(head)
    for _, root in parser.read_events():
        return _check_root(root, roots, path)


def _check_root(root: Element, expected: Names, path: Path) -> None:
    if name_of(root) not in expected:
        raise OtherFormatError(
            f"{path}: starts with <{name_of(root)}>, not <{'> or <'.join(expected)}>. "
            "Give it the extension of its format."
        )


def _too_deep(place: Path | str) -> CorpusError:
    return CorpusError(
        f"{place}: elements are nested over {NESTING} deep, which is the limit. "
        "Flatten them, or export it again."
    )


def _too_large(place: str) -> CorpusError:
    return CorpusError(
        f"{place}: has over {UNIT_ELEMENTS:,} elements or {UNIT_BYTES // MIB} MiB, "
        "which is the limit. Split the unit, or remove it."
    )
