"""How a trained model copes with tags, numbers, rare words, paragraphs and capitals."""

import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from seq2seq_online import Translator
from seq2seq_online.corpus import Pair, read_pairs
from seq2seq_online.metrics import bleu

Translate = Callable[[Sequence[str]], list[str]]

LOOP = re.compile(r"(?<!\w)(\w.*?)(?:\W+\1){3}(?!\w)")  # a word or phrase, four times running
LETTERLESS = ["58", "*", "12,5 + 3", "(1)", "→", "100%", "2024-01-31", "..."]


def percent(outcomes: Iterable[bool]) -> float:
    counted = list(outcomes)
    return 100 * sum(counted) / len(counted)


def numbers(translate: Translate, pairs: list[Pair]) -> dict[str, float]:
    """Each number of the test set gives way to one that the model has never seen."""
    generator = random.Random(0)
    sources = [
        re.sub(r"\b\d+\b", lambda _: str(generator.randrange(100, 100_000)), pair.source)
        for pair in pairs
        if re.search(r"\b\d+\b", pair.source)
    ]

    def found(text: str) -> Counter[str]:
        return Counter(re.findall(r"\d{2,}", text))

    outputs = zip(sources, translate(sources), strict=True)
    return {
        "numbers_kept_percent": percent(found(source) == found(text) for source, text in outputs),
        "letterless_kept_percent": percent(map(str.__eq__, LETTERLESS, translate(LETTERLESS))),
    }


def loops(translate: Translate, pairs: list[Pair], plain: list[str]) -> dict[str, float]:
    """Rare words on their own are what most often sets a model looping."""
    counts = Counter(word for pair in pairs for word in re.findall(r"[a-z]{5,}", pair.source))
    rare = [word for word, count in counts.items() if count == 1][:300]
    return {
        "segments_looping_percent": percent(bool(LOOP.search(text)) for text in plain),
        "lone_words_looping_percent": percent(bool(LOOP.search(text)) for text in translate(rare)),
    }


def paragraphs(translate: Translate, pairs: list[Pair]) -> dict[str, float]:
    """Five sentences as one segment."""
    whole = [pair for pair in pairs if pair.source.endswith(".")]
    groups = [whole[start : start + 5] for start in range(0, len(whole), 5)]
    sources, targets = ([" ".join(p[side] for p in group) for group in groups] for side in (0, 1))
    apart = iter(translate([pair.source for pair in whole]))
    joined = [" ".join(next(apart) for _ in group) for group in groups]
    return {
        "paragraph_bleu": bleu(translate(sources), targets),
        "paragraph_bleu_by_sentence": bleu(joined, targets),
    }


def capitals(translate: Translate, pairs: list[Pair], plain: list[str]) -> dict[str, float]:
    """Both BLEU scores ignore case."""
    targets = [pair.target.lower() for pair in pairs]
    shouted = translate([pair.source.upper() for pair in pairs])
    acronyms = [
        word in text
        for pair, text in zip(pairs, plain, strict=True)
        for word in re.findall(r"\b[A-Z]{3,}\b", pair.source)
        if word in pair.target
    ]
    return {
        "uncased_bleu": bleu([text.lower() for text in plain], targets),
        "uncased_bleu_in_capitals": bleu([text.lower() for text in shouted], targets),
        "acronyms_kept_percent": percent(acronyms),
    }


def tags(translate: Translate, pairs: list[Pair], plain: list[str]) -> dict[str, float]:
    """A name that stands once in the source and in the reference is put in bold."""
    cases = []
    for pair, text in zip(pairs, plain, strict=True):
        names = re.findall(r"(?<= )[A-Z][A-Za-z]{2,}(?=[ ,.])", pair.source)
        if names := [name for name in names if all(side.count(name) == 1 for side in pair)]:
            cases.append((names[0], pair, text))
    outputs = translate([pair.source.replace(name, f"<b>{name}</b>") for name, pair, _ in cases])
    targets = [pair.target for _, pair, _ in cases]
    return {
        "tagged_segments": len(cases),
        "tags_kept_percent": percent(
            re.findall("</?b>", text) == ["<b>", "</b>"] for text in outputs
        ),
        "tags_round_the_name_percent": percent(
            f"<b>{name}</b>" in text for (name, *_), text in zip(cases, outputs, strict=True)
        ),
        "bleu_with_tags": bleu([re.sub("</?b>", "", text) for text in outputs], targets),
        "bleu_without_tags": bleu([text for *_, text in cases], targets),
    }


def awkward_text(model: str, data: Path) -> dict[str, float]:
    with Translator.load(model) as translator:

        def translate(sources: Sequence[str]) -> list[str]:
            return [found[0].text for found in translator.search(sources)]

        pairs = read_pairs(data, translator.languages)
        translator.warm_up()
        start = time.perf_counter()
        best = [found[0] for found in translator.search([pair.source for pair in pairs])]
        seconds, plain = time.perf_counter() - start, [candidate.text for candidate in best]
        figures = {
            "bleu": bleu(plain, [pair.target for pair in pairs]),
            "seconds": seconds,
            "truncated_percent": percent(candidate.truncated for candidate in best),
            **tags(translate, pairs, plain),
            **numbers(translate, pairs),
            **loops(translate, pairs, plain),
            **paragraphs(translate, pairs),
            **capitals(translate, pairs, plain),
        }
    return {name: round(value, 1) for name, value in figures.items()}
