"""Simulated post-editing: translate a segment, then learn its reference, in document order."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tqdm import tqdm

from seq2seq_online.corpus import Pair
from seq2seq_online.errors import RefusedError
from seq2seq_online.metrics import bleu
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.translator import Translator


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

    @property
    def references(self) -> list[str]:
        return [pair.target for pair in self.pairs]

    @cached_property
    def static_bleu(self) -> float:
        return bleu(self.static, self.references)

    @cached_property
    def adapted_bleu(self) -> float:
        return bleu(self.adapted, self.references)


def simulate(translator: Translator, pairs: Sequence[Pair]) -> Simulation:
    """Runs the static system, then lets `translator` learn, if it has a learner."""
    result = Simulation(pairs, translator.learner)
    translator.warm_up()
    if translator.learner:
        result.static.extend(found[0].text for found in translator.search(p.source for p in pairs))
    for number, (source, reference) in enumerate(tqdm(pairs, unit="segment", disable=None), 1):
        started = time.perf_counter()
        best = translator.candidates(source)[0]
        translated = time.perf_counter()
        result.adapted.append(best.text)
        if best.truncated:
            result.truncated.append(number)
        result.translate_ms.append(1000 * (translated - started))
        if translator.learner:
            try:
                translator.learn(source, reference)
            except RefusedError as error:
                result.refused[number] = error.code
            result.update_ms.append(1000 * (time.perf_counter() - translated))
    if not translator.learner:
        result.static.extend(result.adapted)
    return result
