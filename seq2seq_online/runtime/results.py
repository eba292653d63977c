"""What a Translator returns."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Self

from seq2seq_online.errors import RefusedError
from seq2seq_online.grammar.checks import Problem, problems
from seq2seq_online.grammar.terms import FORBID


class AppliedTerm(NamedTuple):
    """A term whose source occurs in the text that was translated."""

    source: str
    target: str
    kind: str
    honoured: bool

    @property
    def problem(self) -> Problem | None:
        if self.honoured:
            return None
        if self.kind == FORBID:
            return Problem("term", f'It has "{self.target}", forbidden for "{self.source}".')
        if self.source == self.target:
            return Problem("term", f'It lacks "{self.source}", which is not to be translated.')
        return Problem("term", f'It lacks "{self.target}", the term for "{self.source}".')


class _Candidate(NamedTuple):
    text: str
    log_prob: float  # natural log, summed over the subwords and the end mark
    score: float  # log_prob normalised by length; candidates are ranked by it
    truncated: bool  # the source, or its best translation, was cut at a limit
    match: float = 0.0  # how like the source the memory's nearest segment is, from 0 to 1


class Candidate(_Candidate):
    """A translation. It unpacks as the five fields above; the other attributes go by name."""

    source: str | None = None
    terms: Sequence[AppliedTerm] = ()

    def of(self, source: str, terms: Sequence[AppliedTerm] = ()) -> Self:
        self.source, self.terms = source, list(terms)
        return self

    @cached_property
    def problems(self) -> list[Problem]:
        """What is wrong with it. It is checked when first asked, so `translate` pays nothing."""
        if self.source is None:
            raise AttributeError("Only a candidate that a Translator gave has `problems`.")
        broken = [] if self.truncated else [term.problem for term in self.terms]
        return [*problems(self.source, self.text, cut=self.truncated), *filter(None, broken)]


class Score(NamedTuple):
    log_prob: float
    tokens: int  # the end mark included


class Attention(NamedTuple):
    source: list[str]  # subwords, and last the end mark, which is ""
    target: list[str]
    weights: list[list[float]]  # for each of `target`, over `source`


class Status(NamedTuple):
    step: int  # updates since training
    state: str  # a fingerprint of the weights; "" while the replay of an undo has yet to give it


class Edit(NamedTuple):
    """A post-edit that was learnt."""

    id: str | None  # None if there was neither an id nor a state folder
    source: str
    target: str
    loss: float  # −log p(target | source) just before
    step: int
    state: str
    time: datetime  # in UTC
    context: str = ""
    # The target does not look like the model's target language. It comes back for this very
    # source, but teaches nothing else.
    doubtful: bool = False


class TermChange(NamedTuple):
    """A term that was added or removed."""

    id: str  # its `call`, a colon and a number
    source: str
    target: str
    kind: str  # "use", "forbid" or "remove"
    time: datetime  # in UTC

    @property
    def call(self) -> str:
        """The id that stands for all the changes of one call, or of one file."""
        return self.id.rpartition(":")[0]


class Skipped(NamedTuple):
    """A pair that `learn_all` did not learn."""

    number: int  # among the caller's pairs, from 1
    source: str
    reason: Literal["known", "withdrawn", "refused"]
    error: RefusedError | None = None  # why it was refused


class _Erased(NamedTuple):
    edits: list[Edit]
    versions: list[Path]  # that were published with any of them, and hold their text still


class Erased(_Erased):
    """It unpacks as the two fields above; `terms` goes by name."""

    terms: Sequence[TermChange] = ()
