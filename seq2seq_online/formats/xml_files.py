"""Parsing XML without ever reading a DTD or an entity from outside the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from lxml import etree

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import open_binary

Element: TypeAlias = etree._Element
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"

_OPTIONS: dict[str, Any] = {
    "resolve_entities": "internal",
    "load_dtd": False,
    "no_network": True,
    "strip_cdata": False,
    "huge_tree": True,  # SDLXLIFF embeds the whole original document as one text
}


def name_of(element: Element) -> str:
    """The tag without its namespace; "" for a comment or a processing instruction."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def parse(path: Path, root_name: str) -> Element:
    with _open(path) as file:
        root = etree.fromstring(file.read(), etree.XMLParser(**_OPTIONS))
    _check_root(root, root_name, path)
    return root


def stream(path: Path, root_name: str, name: str) -> Iterator[Element]:
    """Yields each element called `name` and then frees it, so that memory stays flat."""
    with _open(path) as file:
        events = etree.iterparse(file, tag=f"{{*}}{name}", **_OPTIONS)
        for _, element in events:
            yield element
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]
        _check_root(events.root, root_name, path)


def place_of(element: Element, number: int, path: Path) -> str:
    line = element.sourceline
    exact = line < 65535  # beyond that, libxml2 only estimates an element's line
    return f"{path}, unit {number}" + (f" (line {line})" if exact else "")


@contextmanager
def _open(path: Path) -> Iterator[BinaryIO]:
    with open_binary(path) as file:
        try:
            yield file
        except etree.XMLSyntaxError as error:
            reason = " ".join(error.msg.split())
            raise CorpusError(
                f"{path}: not well-formed XML ({reason}). Mend that place, or export it again."
            ) from error


def _check_root(root: Element, expected: str, path: Path) -> None:
    if name_of(root) != expected:
        raise CorpusError(
            f"{path}: starts with <{name_of(root)}>, not <{expected}>. "
            "Give it the extension of its format."
        )
