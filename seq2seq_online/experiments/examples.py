"""Finds places in a simulation where a correction visibly helped a later suggestion."""

import re
from typing import NamedTuple

from sacrebleu.metrics import CHRF

from seq2seq_online.experiments.simulate import Simulation

_MOST_CHARACTERS = 75  # so that an example fits a terminal


class Example(NamedTuple):
    word: str
    corrected: int  # the segment whose correction brought the word
    helped: int  # a later one, with another source, where only the adapted system has it


def best_examples(simulation: Simulation, most: int) -> list[Example]:
    """Those whose later suggestion gained the most chrF, each about another word."""
    metric, sources = CHRF(), [pair.source for pair in simulation.pairs]
    corrections: dict[str, int] = {}
    gains: dict[Example, float] = {}
    segments = zip(simulation.static, simulation.adapted, simulation.references, strict=True)
    for index, (static, adapted, reference) in enumerate(segments):
        if len(reference) > _MOST_CHARACTERS:
            continue
        wanted, suggested = _words(reference), _words(adapted)
        for word in sorted(((wanted & suggested) - _words(static)) & corrections.keys()):
            if sources[index].lower() not in map(str.lower, sources[:index]):
                before, after = (metric.sentence_score(h, [reference]) for h in (static, adapted))
                gains[Example(word, corrections[word], index)] = after.score - before.score
        corrections = dict.fromkeys(wanted - suggested, index) | corrections

    chosen: list[Example] = []
    for example in sorted(gains, key=gains.__getitem__, reverse=True):
        if gains[example] > 0 and not any(set(example) & set(other) for other in chosen):
            chosen.append(example)
    return chosen[:most]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{5,}", text.lower()))
