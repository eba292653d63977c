"""What pre-translating and post-editing need from a format: a document, and its open units."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Protocol

from seq2seq_online.formats.plurals import Form, Question
from seq2seq_online.formats.units import Languages, Skip
from seq2seq_online.grammar import checks
from seq2seq_online.grammar.checks import Problem


def _not_given(translation: str) -> list[Problem]:
    return []


@dataclass
class Passage:
    """A source text that is translated on its own.

    `problems` gives all that is wrong with a translation of it. A format that has rules of its own
    passes a function that applies both those and the general checks, which are the default.
    """

    source: str
    draft: str = ""  # the unconfirmed translation that the file already has
    note: str = ""  # what the file tells translators about it
    context: str = ""  # its msgctxt, or its key in a resource file
    max_length: int | None = None  # of the translation, in characters
    problems: Callable[[str], list[Problem]] = field(default=_not_given, compare=False)
    form: Form | None = None  # if it is one form of a plural
    comment: str = ""  # what translators have written about it
    codes: Mapping[str, str] = field(default_factory=dict)  # what each of its tags stands for
    position: tuple[int, ...] = ()  # sorts a file's passages
    existing: str | None = None  # the finished translation that the file already has
    locked: bool = False  # the file forbids changing that

    def __post_init__(self) -> None:
        if self.problems is _not_given:
            self.problems = partial(checks.problems, self.source, max_length=self.max_length)

    def as_finished(self, locked: bool) -> "Passage":
        """What it has as a draft is no draft."""
        return replace(self, draft="", existing=self.draft or None, locked=locked)

    @property
    def sources(self) -> set[str]:
        """Those that a translation of it may be learnt with."""
        return {self.form.of.singular, self.form.of.plural} if self.form else {self.source}

    def paired(self, text: str) -> Question:
        """The source and context with which this translation is learnt."""
        return self.form.paired(text) if self.form else (self.source, self.context)

    @property
    def questions(self) -> list[Question]:
        """What to ask the model and its memory."""
        return self.form.questions if self.form else [(self.source, self.context)]

    def answered_by(self, stored: Mapping[Question, str]) -> Question:
        """The question whose answer to take, given those that have an exact match."""
        if not self.form:
            return self.source, self.context
        return self.form.answered_by(stored, lambda t: not any(p.breaks for p in self.problems(t)))


class OpenUnit(NamedTuple):
    """A unit that waits for a translation: a passage for each sentence or plural form.

    `write` refuses only what the file cannot hold, or what its compiler would reject.
    """

    passages: list[Passage]
    write: Callable[[list[str]], bool]  # False if it refuses, and then nothing has changed
    place: str = ""  # where it is in the file, for a report
    # In a document that an earlier release stored: the passages that it numbered, if not all.
    numbered: tuple[int, ...] | None = None


class Document(Protocol):
    """A file that is open. Its units are written one by one, and then it gives its new bytes.

    for unit in document.unconfirmed(languages):
        unit.write([ask_a_person(passage.source) for passage in unit.passages])
    path.write_bytes(document.to_bytes(languages))
    """

    def declared_languages(self) -> set[Languages]: ...

    def untranslated(self, languages: Languages) -> Iterator[OpenUnit | Skip]:
        """Every unit, open if the model should fill it. What is written is marked as a draft."""

    def unconfirmed(self, languages: Languages) -> Iterator[OpenUnit]:
        """The units that wait for a person. What is written is marked as confirmed."""

    def others(self, languages: Languages) -> Iterator[OpenUnit]:
        """The units that `unconfirmed` has not given: mostly those that are finished."""

    def to_bytes(self, languages: Languages) -> bytes: ...
