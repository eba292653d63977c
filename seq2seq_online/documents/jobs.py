"""Pre-translating a file: check it, fill its untranslated units, and write it whole."""

import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from seq2seq_online.documents import releases
from seq2seq_online.documents.monolingual_job import MonolingualDocument
from seq2seq_online.documents.protocol import Document, OpenUnit, Passage
from seq2seq_online.errors import CorpusError, ModelError
from seq2seq_online.files import check_output, extension, is_device, read_whole, write_packed
from seq2seq_online.formats.kinds import FILLED, FORMATS, MONOLINGUAL, NOT_IN_XML, load
from seq2seq_online.formats.languages import agrees, describe
from seq2seq_online.formats.path_languages import languages_in, other_language
from seq2seq_online.formats.plurals import Question
from seq2seq_online.formats.report import Finding, Report
from seq2seq_online.formats.units import Languages, Reason, Skip, spaced_like
from seq2seq_online.grammar.checks import BLANK, CUT, Problem, severity

# It is given `sources`, and `contexts` if it has that parameter. For each source it gives a
# translation, or a list of candidates as `Translator.search` does.
Translate = Callable[..., Sequence[Any]]

_NOT_TO_TRANSLATE = (Reason.LOCKED, Reason.NO_TEXT)
_UNWRITABLE = Problem("character", "It adds a control character.", breaks=True)
_REFUSED = Problem("format", "The file's format does not allow it.", breaks=True)


class _Offer(NamedTuple):
    text: str
    cut: bool = False
    own: bool = False  # a translator wrote it
    broken_terms: Sequence[Problem] = ()


class _Choice(NamedTuple):
    text: str
    problems: list[Problem]
    usable: bool


def is_job(path: Path | None) -> bool:
    """Whether the name is that of a file with structure, as opposed to plain text.

    It is true of formats that cannot be filled too, such as TMX, so that `Job` refuses them and
    their markup is not translated line by line.
    """
    return path is not None and extension(path) in (*FORMATS, *MONOLINGUAL)


def can_fill(path: Path) -> bool:
    return extension(path) in FILLED


class Job:
    """A file to translate, read and checked. `output` None is standard output.

    An `output` that exists is completed, and keeps all that it has. With `overwrite` it is
    replaced, and may be the input. With `fill_copies`, a text of it that only repeats its source
    counts as missing.

        report = Job(Path("app.pot"), Path("es.po")).fill(translator.translate, ("en", "es"))
    """

    def __init__(
        self, path: Path, output: Path | None, *, overwrite: bool = False, fill_copies: bool = False
    ) -> None:
        if not can_fill(path):
            choices = ", ".join(FILLED)
            raise CorpusError(f"{path}: cannot be pre-translated. Give plain text or {choices}.")
        if output is not None:
            if is_job(output) and FILLED.get(extension(output)) != FILLED[extension(path)]:
                raise CorpusError(
                    f"{output}: the output keeps the format of {path}. Give it that extension."
                )
            check_output(output, [path] if path.exists() and not overwrite else [])
        self._path, self._output = path, output
        # Somebody may save the output while the model works. That must not be written over.
        self._seen = None if output is None or overwrite else _content_of(output)
        self._existing = output if self._seen else None
        self._document = open_document(path, self._existing, output, fill_copies)

    def check_languages(self, languages: Languages) -> None:
        """Raises CorpusError unless the file, or a part of it, is for these languages."""
        declared = self._document.declared_languages()
        check_declared(declared, languages, self._path, self._existing)
        if extension(self._path) in MONOLINGUAL and self._output:
            check_direction(self._path, self._output, languages)
        if any(target for _, target in declared):
            return
        for path in filter(None, [self._path, self._output]):
            if other := other_language(path, languages):
                raise CorpusError(
                    f"{path}: its path says {other}, but the model is {describe(languages)}. "
                    "Use another model or path, or declare the target language in the input file."
                )

    def has_text(self, languages: Languages) -> bool:
        units = self._document.untranslated(languages)
        return any(getattr(unit, "reason", "") not in _NOT_TO_TRANSLATE for unit in units)

    def fill(self, translate: Translate, languages: Languages) -> Report:
        """Calls `translate` once, with each distinct source in context, and writes the output."""
        self.check_languages(languages)
        report = fill_units(list(self._document.untranslated(languages)), translate)
        content = self._document.to_bytes(languages)
        if self._output is None:
            sys.stdout.buffer.write(content)
        elif self._seen is not None and _content_of(self._output) != self._seen:
            raise CorpusError(f"{self._output}: was changed meanwhile, so is left. Run this again.")
        elif content != self._seen or not self._output.exists():
            with write_packed(self._output) as file:
                file.write(content)
        return report


def open_document(
    path: Path, existing: Path | None = None, output: Path | None = None, fill_copies: bool = False
) -> Document:
    """`existing` is a translation of it, perhaps of an earlier release, to be completed."""
    if extension(path) in MONOLINGUAL:
        return MonolingualDocument(path, existing, output, fill_copies)
    document: releases.Bilingual = load(FILLED[extension(path)])(path)
    return releases.completed(document, path, existing) if existing else document


def questions_of(units: Sequence[OpenUnit | Skip]) -> list[Question]:
    passages = (each for unit in units if isinstance(unit, OpenUnit) for each in unit.passages)
    return [question for passage in passages for question in passage.questions]


def fill_units(units: Sequence[OpenUnit | Skip], translate: Translate) -> Report:
    offers = _translate(questions_of(units), translate)
    stored = {question: best.text for question, (best, *_) in offers.items() if best.own}
    report = Report("filled")
    for unit in units:
        if isinstance(unit, Skip):
            report.add(unit)
        else:
            choices = [_choose(one, offers[one.answered_by(stored)]) for one in unit.passages]
            _fill(unit, choices, report)
    return report


def check_declared(declared: set[Languages], languages: Languages, *paths: Path | None) -> None:
    if declared and not any(agrees(pair, languages) for pair in declared):
        names = " with ".join(str(path) for path in paths if path)
        raise CorpusError(
            f"{names}: is {describe(min(declared))}, but the model is "
            f"{describe(languages)}. Use another model, or correct the file's languages."
        )


def check_direction(source: Path, target: Path, languages: Languages) -> None:
    """Refuses two monolingual files that were given the wrong way round."""
    named = languages_in(source), languages_in(target)
    if all(named) and agrees((named[1][-1], named[0][0]), languages):
        raise CorpusError(
            f"{source}: its path says {named[0][0]}, and {target}'s says {named[1][-1]}, but the "
            f"model is {describe(languages)}. Give the two the other way round."
        )


def _content_of(output: Path) -> bytes:
    """Nothing for a device, such as /dev/stdout, whatever file is behind it."""
    is_file = output.is_file() and not is_device(output) and output.stat().st_size
    return read_whole(output) if is_file else b""


def _translate(questions: list[Question], translate: Translate) -> dict[Question, list[_Offer]]:
    """Asks for each distinct source once, without its outer white space."""
    asked = list(dict.fromkeys((source.strip(), context) for source, context in questions))
    if not asked:
        return {}
    # Its strings do not say which were cut, or which are a translator's own. Its candidates do.
    if getattr(translate, "__qualname__", "") == "Translator.translate":
        translate = translate.__self__.search  # type: ignore[attr-defined]
    sources, contexts = map(list, zip(*asked, strict=True))
    takes_contexts = "contexts" in inspect.signature(translate).parameters
    answers = translate(sources, contexts=contexts) if takes_contexts else translate(sources)
    if len(answers) != len(asked):
        raise ModelError(
            f"The model gave {len(answers)} translations for {len(asked)} segments, "
            "so nothing was written. It must give one for each."
        )
    offers = dict(zip(asked, map(_offers, answers), strict=True))
    return {(source, context): offers[source.strip(), context] for source, context in questions}


def _offers(answer: Any) -> list[_Offer]:
    if isinstance(answer, str):
        return [_Offer(answer)]
    offers = [
        _Offer(
            each.text,
            each.truncated,
            own=rank == 0 and each.match == 1,
            broken_terms=[term.problem for term in getattr(each, "terms", ()) if term.problem],
        )
        for rank, each in enumerate(answer)
    ]
    return offers or [_Offer("")]


def _choose(passage: Passage, offers: list[_Offer]) -> _Choice:
    """The best, unless it breaks something or is too long, and another does better."""
    best = _checked(passage, offers[0])
    if offers[0].own or not any(_flaws(best)):
        return best
    others = (_checked(passage, offer) for offer in offers[1:])
    return min([best, *others], key=lambda each: (_flaws(each), severity(each.problems)))


def _flaws(choice: _Choice) -> tuple[bool, bool]:
    return not choice.usable, any(problem.kind == "length" for problem in choice.problems)


def _checked(passage: Passage, offer: _Offer) -> _Choice:
    """What is wrong with an offer, and whether it may be written all the same."""
    text = spaced_like(passage.source, offer.text)
    if offer.cut and not offer.own:
        return _Choice(text, [CUT], False)
    if not offer.text.strip():
        return _Choice(text, [BLANK], False)
    if set(NOT_IN_XML.findall(offer.text.strip())) - set(passage.source.strip()):
        return _Choice(text, [_UNWRITABLE], False)
    found = [*passage.problems(text), *offer.broken_terms]
    return _Choice(text, found, offer.own or not any(problem.breaks for problem in found))


def _fill(unit: OpenUnit, choices: list[_Choice], report: Report) -> None:
    found = list(dict.fromkeys(problem for choice in choices for problem in choice.problems))
    written = all(each.usable for each in choices) and unit.write([each.text for each in choices])
    if written:
        report.used += 1
    else:
        report.add(Skip(Reason.DAMAGED, unit.place))
        found = [problem for problem in found if problem.breaks] or [_REFUSED]
    report.findings += [Finding(unit.place, problem, written) for problem in found]
