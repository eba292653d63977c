"""The texts of one paragraph, heading or cell: its sentence, and those inside its markup."""

import html
import re
from bisect import bisect_right
from functools import partial
from itertools import accumulate

from seq2seq_online.formats.splicing import Extent, spliced
from seq2seq_online.monolingual.markdown_inline import Inner, Mark, Words, parts_of
from seq2seq_online.monolingual.markdown_spelling import Piece, Setting, Spelt, escaped, spelt
from seq2seq_online.monolingual.markdown_syntax import ATTRIBUTES, TEMPLATE, Env
from seq2seq_online.monolingual.markup import tagged, untagged
from seq2seq_online.monolingual.outline import Text

_NARROWEST = 60  # lines shorter than this were not broken for their length
_TASK = re.compile(r"\[[ xX]\]\s+")
# At either end of a text, these stay where they are.
_OUTSIDE = re.compile(rf"\[![A-Za-z]+\]|{ATTRIBUTES}|<a\s[^<>]*>(?:</a>)?|<!--.*-->", re.DOTALL)


class Inline:
    """`lines` are its places in the file, without what quotes and lists put before them."""

    def __init__(
        self, content: str, lines: list[Extent], env: Env, kind: str, is_item: bool
    ) -> None:
        task = _TASK.match(content, *lines[0]) if is_item else None
        self._lines = [(task.end(), lines[0][1]), *lines[1:]] if task else lines
        self.text = "\n".join(content[start:end] for start, end in self._lines)
        self._starts = [0, *accumulate(end - start + 1 for start, end in self._lines)]
        self._line_break = content[lines[-2][1] : lines[-1][0]] if lines[1:] else ""
        self._env, self._kind = env, kind
        self._parts = parts_of(self.text, env)
        self._inner = {
            inner: Text(
                *self._place(inner), value, partial(self._spell_inner, inner), role=inner.role
            )
            for part in self._parts
            if isinstance(part, Mark)
            for inner in part.inner
            if (value := " ".join(inner.value.split()))
        }

    @property
    def plain(self) -> str:
        """Its words and code, without other markup."""
        return "".join(
            part.value if isinstance(part, Words) else self.text[part.start : part.end].strip("`")
            for part in self._parts
            if isinstance(part, Words) or part.kind == "code"
        )

    def texts(self, role: str = "", before: str = "") -> list[Text]:
        """`before` is put in front of a translation."""
        parts = self._sentence()
        if not parts:
            return list(self._inner.values())
        value, marks = tagged([p.value if isinstance(p, Words) else p for p in parts])
        markup = {tag: self._markup(mark) for tag, mark in marks.items()}
        setting = self._setting(parts)

        def spell(translation: str) -> str:
            pieces: list[Piece] = [
                piece if isinstance(piece, str) else self._spell_mark(piece)
                for piece in untagged(translation, marks)
            ]
            return before + spelt(pieces, setting).replace("\n", self._line_break)

        span = self._offset(parts[0].start), self._offset(parts[-1].end)
        value = re.sub(r"[ \t]+", " ", value).strip(" ")
        return [Text(*span, value, spell, markup, role), *self._inner.values()]

    def _sentence(self) -> list[Words | Mark]:
        inside = [n for n, part in enumerate(self._parts) if not self._is_outside(part)]
        if not inside:
            return []
        parts = self._parts[inside[0] : inside[-1] + 1]
        if isinstance(first := parts[0], Words) and self.text[first.start] == " ":
            parts[0] = first._replace(start=first.end - len(first.value.lstrip(" ")))
        if isinstance(last := parts[-1], Words) and self.text[last.end - 1] == " ":
            parts[-1] = last._replace(end=last.end - len(last.value) + len(last.value.rstrip(" ")))
        return parts

    def _is_outside(self, part: Words | Mark) -> bool:
        if isinstance(part, Words):
            return not part.value.strip()
        is_fixed = not part.edge and _OUTSIDE.fullmatch(self.text, part.start, part.end)
        return bool(is_fixed) or part.kind == "hardbreak"

    def _setting(self, parts: list[Words | Mark]) -> Setting:
        words = [(p.value, self.text[p.start : p.end]) for p in parts if isinstance(p, Words)]
        bare = {letter for value, source in words if source[0] not in "\\&" for letter in value}
        escapes = {
            ord(value): source
            for value, source in words
            if len(value) == 1 and value not in bare and value not in " .-!()"
        }
        is_wrapped = any("\n" in source for _, source in words)
        # A line that is one long address says nothing of the width.
        lines = [line for line in self.text.split("\n") if not re.search(r"\S{50}", line)]
        width = max(_NARROWEST, max(map(len, lines), default=80)) if is_wrapped else 0
        return Setting(self._env, self._kind, escapes, width)

    def _markup(self, mark: Mark) -> str:
        return f"][{mark.label}]" if mark.label else self.text[mark.start : mark.end]

    def _spell_mark(self, mark: Mark) -> Spelt:
        texts = [(inner, self._inner[inner]) for inner in mark.inner if inner in self._inner]
        splices = [(inner.start, inner.end, new) for inner, t in texts for *_, new in t.splices()]
        return Spelt(mark, spliced(self.text, splices, (mark.start, mark.end)))

    def _spell_inner(self, inner: Inner, translation: str) -> str:
        opening = self.text[inner.start - 1]
        pieces = re.split(f"({TEMPLATE})", re.sub(r"[ \t\r\n]+", " ", translation))
        for index, words in list(enumerate(pieces))[::2]:
            if inner.is_html:
                words = html.escape(words, quote=False).replace(opening, html.escape(opening))
            elif inner.role == "alt":
                words = escaped(words)
            else:
                quotes = "()" if opening == "(" else opening
                words = re.sub(rf"[\\{quotes}]|&(?=#?\w+;)", r"\\\g<0>", words)
            pieces[index] = words.replace("|", "&#124;") if self._kind == "cell" else words
        return "".join(pieces) + " ".join(inner.after.split())

    def _place(self, inner: Inner) -> Extent:
        return self._offset(inner.start), self._offset(inner.end)

    def _offset(self, at: int) -> int:
        line = bisect_right(self._starts, at) - 1
        return self._lines[line][0] + at - self._starts[line]
