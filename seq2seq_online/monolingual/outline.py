"""What a format tells of a file: a tree of its parts, with the place of each text.

    {"menu": {"open": "Open"}}

is a root with the child `menu`, which has the child `open`. That node covers `"open": "Open"`, and
its one text covers `"Open"`, has the value `Open`, and is spelt by `json.dumps`.

Places are offsets in the decoded content, which keeps its line ends and has no byte-order mark.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import NESTING
from seq2seq_online.formats.plurals import Form

MOST_PARTS = 250_000  # docs/formats.md states it

Span = tuple[int, int]
Edit = tuple[int, int, str]  # puts a text in place of a span


@dataclass(eq=False)
class Text:
    """A segment. `spell` gives what stands for a translation at its place, or raises ValueError."""

    start: int
    end: int
    value: str  # as a reader sees it: without escapes, and with `<g1>` and `<x2/>` for markup
    spell: Callable[[str], str]
    codes: Mapping[str, str] = field(default_factory=dict)  # the markup that each tag stands for
    role: str = ""  # tells a node's texts apart, as "alt" does
    form: Form | None = None  # set by `plurals`, not by a format
    translation: str | None = None

    def edits(self) -> Iterator[Edit]:
        """None if the text is unchanged, so that it keeps its spelling."""
        if self.translation is not None and self.translation != self.value:
            yield self.start, self.end, self.spell(self.translation)


class PluralKey(NamedTuple):
    """Marks a node as one form of a plural, whose other forms are its siblings."""

    stem: str  # its key without the category: "files_" of `files_one`
    category: str  # one of CLDR's
    at: int  # where the file spells the category
    ordinal: bool = False


@dataclass(eq=False)
class Node:
    """A key with its value, an item of a list, or a block of a document."""

    key: str  # among siblings that have no keys, the kind of block, such as "heading"
    start: int
    end: int
    texts: list[Text] = field(default_factory=list)  # one may lie inside the markup of another
    children: list["Node"] = field(default_factory=list)
    keyed: bool = True  # whether its children are known by their keys, or only by their order
    separator: str = ""  # between its children; without one, each has lines of its own
    note: str = ""  # for translators
    above: int | None = None  # where the comments start that belong to it
    gap: str | None = None  # what sets it off from its siblings, if not the white space before it
    locked: bool = False  # it is not translated, and not added to an existing translation
    vacant: bool = False  # it only keeps a place, as `null` or `{}` does
    plural: PluralKey | None = None

    @property
    def top(self) -> int:
        return self.start if self.above is None else self.above

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Outline(NamedTuple):
    root: Node
    language: str = ""  # that the file declares
    language_at: tuple[Span, ...] = ()
    language_separator: str = "-"  # as in pt-BR
    declarations: Callable[[str], Iterable[Edit]] | None = None  # other edits for a language


def flat_outline(content: str, entries: list[Node]) -> Outline:
    """For a file that is a list of keys. If it has only comments, new keys go after them."""
    if not entries and content.strip():
        entries = [Node("#", 0, len(content.rstrip()), locked=True)]
    return Outline(Node("", 0, len(content), children=entries, vacant=not entries))


def spliced(content: str, span: Span, edits: Iterable[Edit]) -> str:
    """That part of the content, edited. An edit that lies inside another is left out."""
    pieces, (at, stop) = list[str](), span
    for start, end, text in sorted(edits, key=lambda e: (e[0], e[0] != e[1], -e[1])):
        if at <= start and end <= stop:
            pieces += content[at:start], text
            at = end
    return "".join([*pieces, content[at:stop]])


def newline_of(content: str) -> str:
    found = re.search(r"\r\n?|\n", content)
    return found[0] if found else "\n"


def broken(path: Path, line: int, kind: str, reason: object) -> CorpusError:
    return CorpusError(f"{path}, line {line}: not valid {kind} ({reason}). Mend that place.")


def line_at(content: str, offset: int) -> int:
    """For an error. It reads all that comes before."""
    return content.count("\n", 0, offset) + 1


class Limits:
    """A parser calls `count` for each part that it finds, so that it stops at a limit in time."""

    def __init__(self, content: str, path: Path) -> None:
        self._content, self._path, self._parts = content, path, 0

    def count(self, offset: int, depth: int = 0) -> None:
        self._parts += 1
        if depth > NESTING:
            raise CorpusError(
                f"{self._path}, line {line_at(self._content, offset)}: is nested over {NESTING} "
                "deep, which is the limit. Flatten it."
            )
        if self._parts > MOST_PARTS:
            raise CorpusError(
                f"{self._path}: has over {MOST_PARTS:,} parts, which is the limit. Split it."
            )
