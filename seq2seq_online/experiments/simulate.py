"""Simulated post-editing: translate a segment, then learn its reference, in document order."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from tqdm import tqdm

from seq2seq_online.corpus import Pair
from seq2seq_online.errors import RefusedError
from seq2seq_online.experiments.term_use import TermUse, term_use
from seq2seq_online.grammar.terms import Term
from seq2seq_online.metrics import bleu
from seq2seq_online.metrics.comparison import Comparison, compare
from seq2seq_online.metrics.recall import Recall, new_word_recall
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.results import AppliedTerm, Candidate
from seq2seq_online.runtime.translator import Translator

# One sentence and several take different ways through the graph.
_REHEARSAL = (Pair("One.", "Two."), Pair("One.\nTwo.", "Two.\nOne."))


@dataclass(frozen=True)
class Simulation:
    pairs: Sequence[Pair]
    learner: LearnerChoice | None
    static: list[str] = field(default_factory=list)
    adapted: list[str] = field(default_factory=list)  # each made before its reference was seen
    translate_ms: list[float] = field(default_factory=list)
    update_ms: list[float] = field(default_factory=list)
    truncated: list[int] = field(default_factory=list)  # segment numbers, from 1
    refused: dict[int, str] = field(default_factory=dict)  # segment number -> why it was not learnt
    held_out: "Simulation | None" = None  # other text, before and after all the learning
    language: str = ""  # of the translations, which decides how they are cut into words
    terms: Sequence[Term] = ()  # given for this run
    stored_terms: Sequence[Term] = ()
    # Of each segment. Only their sums are stored.
    static_terms: list[Sequence[AppliedTerm]] = field(default_factory=list, compare=False)
    adapted_terms: list[Sequence[AppliedTerm]] = field(default_factory=list, compare=False)

    @property
    def references(self) -> list[str]:
        return [pair.target for pair in self.pairs]

    @cached_property
    def static_bleu(self) -> float:
        return bleu(self.static, self.references, self.language)

    @cached_property
    def adapted_bleu(self) -> float:
        return bleu(self.adapted, self.references, self.language)

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.static, self.adapted, self.references, self.language)

    @cached_property
    def recall(self) -> dict[str, tuple[Recall, Recall]]:
        """R0 and R1, each for the static and the adapted system."""
        static, adapted = (
            new_word_recall(h, self.references, self.language) for h in (self.static, self.adapted)
        )
        return {name: (static[name], adapted[name]) for name in static}

    @cached_property
    def term_use(self) -> tuple[TermUse, TermUse] | None:
        """Of the static and the adapted system, if there were any terms."""
        if not (glossary := [*self.terms, *self.stored_terms]):
            return None
        static, adapted = (
            term_use(reports, self.references, glossary, self.language)
            for reports in (self.static_terms, self.adapted_terms)
        )
        return static, adapted

    @property
    def mean_ms(self) -> float:
        """To translate and learn one segment."""
        return (sum(self.translate_ms) + sum(self.update_ms)) / len(self.translate_ms)


def simulate(
    translator: Translator,
    pairs: Sequence[Pair],
    held_out: Sequence[Pair] = (),
    terms: Sequence[Term] = (),
) -> Simulation:
    """Runs the static system, then lets `translator` learn, if it has a learner.

    `held_out` is translated before and after, and never learnt. `terms` apply to every translation.
    """
    language = translator.languages[1]
    result = Simulation(
        pairs, translator.learner, language=language, terms=terms, stored_terms=translator.terms()
    )
    before = translated(translator, held_out, terms)
    if translator.learner:
        for best in _best(translator, pairs, terms):
            result.static.append(best.text)
            result.static_terms.append(best.terms)
    for _ in tqdm(post_edit(translator, result), total=len(pairs), unit="segment", disable=None):
        pass
    if not held_out:
        return result
    after = translated(translator, held_out, terms)
    return replace(result, held_out=Simulation(held_out, None, before, after, language=language))


def rehearse(translator: Translator) -> None:
    """Learns made-up pairs, and then withdraws every edit.

    Parts of a learner's graph are optimised at their first real use. That takes seconds, which
    would otherwise count against whichever learner or setting happened to come first.
    """
    for _ in post_edit(translator, Simulation(_REHEARSAL, translator.learner)):
        pass
    translator.reset()


def post_edit(translator: Translator, result: Simulation) -> Iterator[None]:
    """Adds one segment to `result` at each step, so that a caller can give up early."""
    translator.warm_up()
    for number, (source, reference) in enumerate(result.pairs, 1):
        started = time.perf_counter()
        best = translator.candidates(source, terms=result.terms)[0]
        shown = time.perf_counter()
        result.adapted.append(best.text)
        result.adapted_terms.append(best.terms)
        if best.truncated:
            result.truncated.append(number)
        result.translate_ms.append(1000 * (shown - started))
        if learner := translator.learner:
            try:
                translator.learner = _WithHypothesis(**vars(learner), hypothesis=best.text)
                translator.learn(source, reference)
            except RefusedError as error:
                result.refused[number] = error.code
            finally:
                translator.learner = learner
            result.update_ms.append(1000 * (time.perf_counter() - shown))
        else:
            result.static.append(best.text)
            result.static_terms.append(best.terms)
        yield


def translated(
    translator: Translator, pairs: Sequence[Pair], terms: Sequence[Term] = ()
) -> list[str]:
    return [best.text for best in _best(translator, pairs, terms)]


def _best(translator: Translator, pairs: Sequence[Pair], terms: Sequence[Term]) -> list[Candidate]:
    """In batches, and each distinct source once."""
    sources = list(dict.fromkeys(pair.source for pair in pairs))
    found = dict(zip(sources, translator.search(sources, terms=terms), strict=True))
    return [found[pair.source][0] for pair in pairs]


@dataclass(frozen=True)
class _WithHypothesis(LearnerChoice):
    """Hands a margin rule the translation just made, which it would otherwise search for again."""

    hypothesis: str

    @property
    def inputs(self) -> dict[str, list[Any]]:
        inputs = super().inputs
        return inputs | {"hypothesis": [self.hypothesis]} if "hypothesis" in inputs else inputs
