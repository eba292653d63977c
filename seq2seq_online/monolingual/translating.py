"""A source file and its translation, old or new: their texts side by side, and the file to write.

Without an existing translation, the output is the source with its texts replaced. With one, it is
that file with the missing parts put in. A text that gets no translation changes nothing in either.

    both = Translating(File(source), File(existing), "de")
    both.matches[0].write("Öffnen")
    both.to_bytes()

Here `ours` is a node of the source, and `theirs` its counterpart in the existing translation.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from seq2seq_online.formats.marks import is_stand_in
from seq2seq_online.formats.splicing import LINE_END, Splice, newline_of, spliced
from seq2seq_online.formats.units import TAG
from seq2seq_online.monolingual.aligning import aligned
from seq2seq_online.monolingual.loading import File
from seq2seq_online.monolingual.markup import counterparts, retagged
from seq2seq_online.monolingual.outline import Node, Text
from seq2seq_online.monolingual.plurals import with_forms_of

_LETTER = re.compile(r"[^\W\d_]")
_SURROGATE = re.compile("[\ud800-\udfff]")  # an escape can spell half a character
_LAST_ON_LINE = re.compile(r"[ \t]*(?:(?:#|//)[^\r\n]*|/\*.*?\*/|<!--.*?-->)?[ \t]*(?=[\r\n]|\Z)")


class Match(NamedTuple):
    """A text of the source, and its counterpart in the existing translation."""

    text: Text
    node: Node
    key: str  # with those above it, as in `menu.open`
    locked: bool
    is_there: bool  # the existing translation has that node
    counterpart: Text | None
    is_sure: bool  # false where blocks without keys differ, so that they had to be aligned

    @property
    def has_words(self) -> bool:
        value = self.text.value
        return bool(_LETTER.search(TAG.sub("", value))) and not _SURROGATE.search(value)

    @property
    def existing(self) -> str:
        """The counterpart's value, with the source's numbers on its tags."""
        if not self.counterpart:
            return ""
        tags = counterparts(self.text.codes, self.counterpart.codes)
        return retagged(self.counterpart.value, tags)

    def write(self, translation: str) -> None:
        """Raises ValueError if the file cannot hold it."""
        text = self.counterpart or self.text
        if self.counterpart:
            tags = counterparts(self.text.codes, text.codes)
            if set(TAG.findall(translation)) & (self.text.codes.keys() - tags.values()):
                raise ValueError("The existing translation has no markup for one of these tags.")
            translation = retagged(translation, {ours: theirs for theirs, ours in tags.items()})
        text.spell(translation)
        text.translation = translation


class Translating:
    def __init__(self, source: File, existing: File | None, language: str) -> None:
        self._source, self._existing, self._language = source, existing, language
        self._base = existing or source  # the file that is changed
        self._newline = newline_of(self._base.content)
        self._wanted: dict[Node, list[Node]] = {}  # its children, with the target's plural forms
        self._counterparts: dict[Node, Node] = {}
        root = existing.outline.root if existing else None
        self.matches = list(self._match(source.outline.root, root, "", False, True))
        self._has_words = {m.text for m in self.matches if m.has_words and not m.locked}

    def to_bytes(self) -> bytes:
        base, root = self._base, self._source.outline.root
        if self._existing:
            splices = [*self._completed(root, base.outline.root)]
            splices += [e for m in self.matches if m.counterpart for e in m.counterpart.splices()]
        else:
            splices = [*self._translated(root)]
        splices += self._declarations(base)
        return base.encoded(spliced(base.content, splices))

    def _match(
        self, ours: Node, theirs: Node | None, key: str, locked: bool, is_sure: bool
    ) -> Iterator[Match]:
        locked = locked or ours.locked
        theirs = None if theirs and _is_vacant(ours, theirs) else theirs
        others = defaultdict[str, list[Text]](
            list
        )  # texts pair up by their role, and then in order
        for other in reversed(theirs.texts if theirs else []):
            others[other.role].append(other)
        for text in ours.texts:
            twin = others[text.role].pop() if others[text.role] else None
            yield Match(text, ours, key, locked, theirs is not None, twin, is_sure)
        if not ours.children:
            return
        children = ours.children if locked else with_forms_of(self._language, ours.children, key)
        self._wanted[ours] = children
        if theirs and ours.keyed:
            by_key = {child.key: child for child in theirs.children}
            self._counterparts |= {c: by_key[c.key] for c in children if c.key in by_key}
        elif theirs:
            found = aligned(children, theirs.children)
            self._counterparts |= found
            is_sure = is_sure and len(found) == len(children) == len(theirs.children)
        # Where they have a text in place of our group, all under it counts as being there.
        stand_in = Node("", 0, 0) if theirs and not theirs.children else None
        for child in children:
            name = ".".join(filter(None, [key, child.key])) if ours.keyed else key
            counterpart = self._counterparts.get(child, stand_in)
            yield from self._match(child, counterpart, name, locked, is_sure)

    def _translated(self, node: Node) -> Iterator[Splice]:
        """What turns this part of the source into its translation."""
        for text in node.texts:
            yield from text.splices()
        content, own = self._source.content, set(node.children)
        wanted, new = self._wanted.get(node, []), list[Node]()
        if self._existing and node.keyed and not node.texts:
            # What failed stays missing in a new group too. A plural cannot do without a form.
            wanted = [child for child in wanted if child.plural or self._is_worth_adding(child)]
        for child in wanted:
            if child not in own:  # a plural form that the source lacks goes before the next child
                new.append(child)
                continue
            after = node.separator + self._gap(content, child, node.separator)
            yield from ((child.top, child.top, self._copy(each) + after) for each in new)
            yield from self._translated(child)
            new = []
        yield from _removals(content, node, set(wanted))

    def _completed(self, ours: Node, theirs: Node) -> Iterator[Splice]:
        """What puts the missing parts into the existing translation."""
        if _is_vacant(ours, theirs):
            is_locked = bool(ours.children) and all(child.locked for child in ours.children)
            if not is_locked and self._is_worth_adding(ours):
                yield theirs.start, theirs.end, self._moved(ours, ours.start, theirs)
        elif theirs.children and not ours.locked:
            yield from self._insertions(ours, theirs)

    def _insertions(self, ours: Node, theirs: Node) -> Iterator[Splice]:
        """A new child follows the one that it follows in the source.

        One that follows none goes before the first that both have, or else at the end.
        """
        content = self._base.content
        children, separator = self._wanted.get(ours, []), theirs.separator
        first = next((self._counterparts[c] for c in children if c in self._counterparts), None)
        last = None if first else theirs.children[-1]
        follows_new = False
        for child in children:
            if twin := self._counterparts.get(child):
                if follows_new and twin.gap and _breaks(child.gap or "") > _breaks(twin.gap):
                    # It stood right under a heading, say, and would now run into the new part.
                    yield twin.top - len(twin.gap), twin.top, self._with_blank_lines("", child)
                last, follows_new = twin, False
                yield from self._completed(child, twin)
            elif not child.locked and self._is_worth_adding(child):
                beside = last or first
                assert beside
                gap = self._gap(content, beside, separator)
                if not separator:
                    gap = self._with_blank_lines(gap, child)
                piece = self._moved(child, child.top, beside)
                if child.runs_on and piece.endswith("\\"):
                    piece += self._newline
                if last:
                    if last.runs_on and not follows_new:
                        gap = self._newline + gap
                    at = _end_of(content, theirs, last)
                    yield at, at, separator + gap + piece
                    follows_new = True
                else:
                    yield beside.top, beside.top, piece + separator + gap

    def _is_worth_adding(self, node: Node) -> bool:
        """Not if it has text and none is translated: it then stays missing, for the next run."""
        texts = [text for text in self._texts_in(node) if text in self._has_words]
        return not texts or any(text.translation is not None for text in texts)

    def _texts_in(self, node: Node) -> Iterator[Text]:
        yield from node.texts
        for child in self._wanted.get(node, []):
            yield from self._texts_in(child)

    def _copy(self, node: Node, start: int | None = None) -> str:
        """A part of the source, translated. A new plural form is `other` with another key."""
        splices = [*self._translated(node), *self._declarations(self._source)]
        content = self._source.content
        if node.plural and not content.startswith(node.plural.category, node.plural.at):
            splices.append((node.plural.at, node.plural.at + len("other"), node.plural.category))
        return spliced(content, splices, (node.start if start is None else start, node.end))

    def _moved(self, node: Node, start: int, beside: Node) -> str:
        """A part of the source, with the line ends and the indentation of the existing file."""
        old = _indent(self._source.content, node.start)
        new = _indent(self._base.content, beside.start) if node.gap is None else old
        first, *rest = LINE_END.split(self._copy(node, start))
        lines = (new + line[len(old) :] if line and line.startswith(old) else line for line in rest)
        return self._newline.join([first, *lines])

    def _gap(self, content: str, node: Node, separator: str) -> str:
        """What goes between this node and a new sibling."""
        space = _space_before(content, node.top)
        if separator and not re.search("[\r\n]", space):
            return space
        return self._newline + _indent(content, node.top)

    def _with_blank_lines(self, gap: str, node: Node) -> str:
        """As many as the source has above this node."""
        if node.gap is not None:
            return LINE_END.sub(self._newline, node.gap)
        breaks = _breaks(_space_before(self._source.content, node.top))
        return self._newline * max(0, breaks - 1) + gap

    def _declarations(self, file: File) -> list[Splice]:
        outline = file.outline
        code = re.sub("[-_]", outline.language_separator, self._language)
        others = outline.declarations(code) if outline.declarations else ()
        return [*((start, end, code) for start, end in outline.language_at), *others]


def _is_vacant(ours: Node, theirs: Node) -> bool:
    """Whether theirs only waits for a translation of ours."""
    if ours.children and not ours.texts and [text.value for text in theirs.texts] == [""]:
        return not theirs.children  # an empty text in place of a group
    if theirs.vacant or theirs.children or not (theirs.texts and ours.texts):
        return theirs.vacant and not ours.vacant
    source, target = ours.texts[0].value, theirs.texts[0].value
    return bool(source.strip()) and (not target or is_stand_in(source, target))


def _removals(content: str, parent: Node, kept: set[Node]) -> Iterator[Splice]:
    """A child goes with the separator before it, or with the one after it if it would be first."""
    follows_kept = False
    for index, child in enumerate(parent.children):
        if child in kept:
            follows_kept = True
        elif follows_kept:
            yield _end_of(content, parent, parent.children[index - 1]), child.end, ""
        else:
            yield child.top, parent.children[index + 1].top, ""


def _end_of(content: str, parent: Node, node: Node) -> int:
    """After a comment on its last line, unless a separator must follow it at once."""
    rest = None if parent.separator else _LAST_ON_LINE.match(content, node.end)
    return rest.end() if rest else node.end


def _breaks(text: str) -> int:
    return len(LINE_END.findall(text))


def _space_before(content: str, offset: int) -> str:
    before = content[max(0, offset - 1000) : offset]
    return before[len(before.rstrip()) :]


def _indent(content: str, offset: int) -> str:
    """The white space that starts its line. The dash of a YAML list counts as such."""
    line = re.split("[\r\n]", content[max(0, offset - 1000) : offset])[-1]
    return line[: len(line) - len(line.lstrip(" \t-"))].replace("-", " ")
