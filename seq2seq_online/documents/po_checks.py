"""What gettext demands of a translation in a PO entry, together with the general checks."""

import re
from contextlib import suppress
from dataclasses import dataclass

from seq2seq_online.formats.directives import MalformedError, Syntax, syntaxes_of
from seq2seq_online.formats.plurals import Form
from seq2seq_online.formats.po_syntax import Entry
from seq2seq_online.formats.units import spaced_like
from seq2seq_online.grammar import checks
from seq2seq_online.grammar.checks import Problem

_SEPARATORS = re.compile("[\0\x04\ud800-\udfff]")  # of an MO file, and what no file can hold
_OF_SYNTAX = ("placeholder", "icu")  # the kinds of problem on which a format flag knows better
_COUNT = re.compile(r"count|num|\bn\b|[diu]$", re.IGNORECASE)


@dataclass(frozen=True)
class Msgstr:
    """The place of one translation: an entry's only msgstr, or that of a plural form."""

    entry: Entry
    form: Form | None = None

    @property
    def max_length(self) -> int | None:
        """By Weblate's flag."""
        found = re.search(r"\bmax-length: ?(\d{1,9})", " ".join(self.entry.flags))
        return int(found[1]) if found else None

    def as_written(self, text: str) -> str:
        """With the source's outer line breaks, and the escapes that its format needs."""
        msgid = self.entry.msgid
        if _outer_breaks(text) != _outer_breaks(msgid):
            text = spaced_like(msgid, text)
        for syntax in syntaxes_of(self.entry.flags).values():
            mended = syntax.mended(self._original, text)
            if mended != text and not syntax.fault(self._original, mended, self._is_strict):
                text = mended
        return text

    def objections(self, written: str) -> list[Problem]:
        """Why `msgfmt -c` would reject the file."""
        found = []
        if stray := _SEPARATORS.search(written):
            message = f"A PO file cannot hold the character U+{ord(stray[0]):04X}."
            found.append(Problem("placeholder", message, True))
        if _outer_breaks(self._original) != _outer_breaks(self.entry.msgid):
            message = "msgid and msgid_plural start or end with different line breaks. Mend them."
            found.append(Problem("ending", message, True))
        for flag, syntax in syntaxes_of(self.entry.flags).items():
            if fault := syntax.fault(self._original, written, self._is_strict):
                message = f"The placeholders differ from what {flag} needs: {fault}."
                found.append(Problem("placeholder", message, True))
        return found

    def problems(self, text: str) -> list[Problem]:
        written = self.as_written(text)
        source = self.form.checked_against(text) if self.form else self.entry.msgid
        found = checks.problems(source, written, max_length=self.max_length)
        others = [problem for problem in found if problem.kind not in _OF_SYNTAX]
        if objections := self.objections(written):
            return objections + others
        lost, bare = [], (source, written)
        for syntax in syntaxes_of(self.entry.flags).values():
            with suppress(MalformedError):
                lost += self._lost(syntax, source, written)
                bare = syntax.without_directives(bare[0]), syntax.without_directives(bare[1])
        if found != others:  # gettext has passed its own directives, however they are spelt
            lost += [each for each in checks.problems(*bare) if each.kind in _OF_SYNTAX]
        return lost + others

    def _lost(self, syntax: Syntax, source: str, text: str) -> list[Problem]:
        """The arguments that gettext lets a text drop or add, other than an implied count."""
        wanted, found = syntax.arguments(source), syntax.arguments(text)
        lost = [wanted[key].directive for key in wanted if key not in found]
        is_count = len(lost) == 1 and (len(wanted) == 1 or _COUNT.search(lost[0]))
        if self.form and self.form.implies_its_count and is_count:
            lost = []
        known = syntax.arguments(self._original)
        added = [found[key].directive for key in found if key not in known]
        messages = [f"The placeholder {each} is missing." for each in lost]
        messages += [f"The placeholder {each} is not in the source." for each in added]
        return [Problem("placeholder", message, True) for message in messages]

    @property
    def _original(self) -> str:
        """gettext compares every form with the plural."""
        return self.entry.plural or self.entry.msgid

    @property
    def _is_strict(self) -> bool:
        return self.form.is_strict if self.form else True


def _outer_breaks(text: str) -> tuple[bool, bool]:
    return text.startswith("\n"), text.endswith("\n")
