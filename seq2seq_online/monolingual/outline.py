"""What a format tells of a file: a tree of its parts, with the place of each text.

    {"menu": {"open": "Open"}}

is a root with the child `menu`, which has the child `open`. That node covers `"open": "Open"`, and
its one text covers `"Open"`, has the value `Open`, and is spelt by `json.dumps`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from seq2seq_online.formats.plurals import Form
from seq2seq_online.formats.splicing import Extent, Splice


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

    def splices(self) -> Iterator[Splice]:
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
    runs_on: bool = False  # it would take the next line for its own, unless that is blank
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
    language_at: tuple[Extent, ...] = ()
    language_separator: str = "-"  # as in pt-BR
    declarations: Callable[[str], Iterable[Splice]] | None = None  # other splices for a language


def flat_outline(content: str, entries: list[Node]) -> Outline:
    """For a file that is a list of keys. If it has only comments, new keys go after them."""
    if not entries and content.strip():
        entries = [Node("#", 0, len(content.rstrip()), locked=True)]
    return Outline(Node("", 0, len(content), children=entries, vacant=not entries))
