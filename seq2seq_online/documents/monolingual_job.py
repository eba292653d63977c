"""A resource file or a document as a job. It has no way to mark a draft, so none is marked."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from seq2seq_online.documents.protocol import OpenUnit, Passage
from seq2seq_online.formats.languages import agrees
from seq2seq_online.formats.path_languages import languages_in
from seq2seq_online.formats.units import Languages, Reason, Record, Skip, Unit
from seq2seq_online.grammar import checks
from seq2seq_online.grammar.checks import Problem
from seq2seq_online.monolingual.loading import File
from seq2seq_online.monolingual.translating import Match, Translating

_ALIGNED = Problem("place", "The files differ here, so its place is judged by its neighbours.")


class MonolingualDocument:
    """`existing` is the translation that there is already. `output` only helps to name the locale.

    With `fill_copies`, a translation that only repeats its source counts as missing.
    """

    def __init__(
        self,
        path: Path,
        existing: Path | None = None,
        output: Path | None = None,
        fill_copies: bool = False,
    ) -> None:
        self._source, self._output, self._fill_copies = File(path), output or existing, fill_copies
        self._existing = File(existing, like=path) if existing else None
        self._translating = cache(self._side_by_side)

    def declared_languages(self) -> set[Languages]:
        source = self._source.outline.language
        target = self._existing.outline.language if self._existing else ""
        return {(source, "" if target == source else target)}  # a copy still has the source's

    def untranslated(self, languages: Languages) -> Iterator[OpenUnit | Skip]:
        for match in self._translating(languages).matches:
            reason = self._why_left(match)
            if reason is None or (reason is Reason.COPY and self._fill_copies):
                yield self._unit(match, is_guess=not match.is_sure)
            elif reason is Reason.TRANSLATED and _is_outdated(match):
                yield Skip(Reason.OUTDATED, self._place(match))
            else:
                yield Skip(reason, self._place(match))

    def unconfirmed(self, languages: Languages) -> Iterator[OpenUnit]:
        matches = self._translating(languages).matches
        return (self._unit(match) for match in matches if self._why_left(match) is None)

    def others(self, languages: Languages) -> Iterator[OpenUnit]:
        for match in self._translating(languages).matches:
            if match.counterpart and self._why_left(match) in (Reason.TRANSLATED, Reason.COPY):
                unit = self._unit(match)
                yield unit._replace(passages=[replace(unit.passages[0], existing=match.existing)])

    def pairs(self, languages: Languages) -> Iterator[Unit]:
        """What the two files can teach."""
        for match in self._translating(languages).matches:
            reason = self._why_left(match) or Reason.UNTRANSLATED
            if reason is not Reason.TRANSLATED:
                yield Skip(reason, self._place(match))
            elif not (match.counterpart and match.is_sure):
                yield Skip(Reason.UNALIGNED, self._place(match))
            elif _is_outdated(match):
                yield Skip(Reason.OUTDATED, self._place(match))
            else:
                source, context = self._unit(match).passages[0].paired(match.existing)
                yield Record(source, match.existing, context)

    def to_bytes(self, languages: Languages) -> bytes:
        return self._translating(languages).to_bytes()

    def _side_by_side(self, languages: Languages) -> Translating:
        """The fuller code wins: a model for `pt` writes `pt-BR` in a file that says so."""
        declared = [self._existing.outline.language] if self._existing else []
        named = languages_in(self._output)[-1:] if self._output else ()
        locales = (code for code in (*declared, *named) if code and agrees(("", code), languages))
        locale = next(locales, "")
        return Translating(self._source, self._existing, max(locale, languages[1], key=len))

    def _why_left(self, match: Match) -> Reason | None:
        """None if the text waits for a translation."""
        if match.locked:
            return Reason.LOCKED
        if not match.has_words:
            return Reason.NO_TEXT
        if match.is_there:
            return Reason.COPY if match.existing == match.text.value else Reason.TRANSLATED
        return None

    def _unit(self, match: Match, is_guess: bool = False) -> OpenUnit:
        text, form = match.text, match.text.form
        notes = form.note if form else "", text.role, match.node.note
        passage = Passage(
            form.source if form else text.value,
            note=" · ".join(filter(None, notes)),
            context=form.context if form else match.key,
            problems=partial(_problems, match, is_guess),
            form=form,
            codes=text.codes,
            position=(text.start,),
        )
        return OpenUnit([passage], partial(_write, match), self._place(match))

    def _place(self, match: Match) -> str:
        place = f"{self._source.path}, line {self._source.text.line_of(match.text.start)}"
        return f"{place} ({match.key})" if match.key else place


def _problems(match: Match, is_guess: bool, translation: str) -> list[Problem]:
    form = match.text.form
    source = form.checked_against(translation) if form else match.text.value
    found = checks.problems(source, translation)
    # "Un fichier" may stand for "%d file", if the count is the only placeholder.
    may_be_bare = form and form.implies_its_count and max(form.of.placeholders) == 1
    if may_be_bare and all(code.kind != "placeholder" for code in checks.find_codes(translation)):
        found = [problem for problem in found if problem.kind != "placeholder"]
    if not match.counterpart and not any(problem.breaks for problem in found):
        try:
            match.text.spell(translation)
        except ValueError as error:
            found.insert(0, Problem("format", str(error), breaks=True))
    return [*found, _ALIGNED] if is_guess else found


def _is_outdated(match: Match) -> bool:
    """Whether its translation has other placeholders or tags than its source.

    That is the only sign that a source has changed, since these files do not keep the old one.
    """
    if not (match.counterpart and checks.find_codes(match.text.value + match.existing)):
        return False
    return any(problem.breaks for problem in _problems(match, False, match.existing))


def _write(match: Match, translations: list[str]) -> bool:
    try:
        match.write(translations[0])
    except ValueError:
        return False
    return True
