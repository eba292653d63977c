"""What a glossary does to a document's translation, and what many terms cost.

python benchmarks/terms.py EXPORT DATA GLOSSARY [--edited=N] [--timed=N] [--output=FILE]
"""

import argparse
import json
import random
import re
import string
import time
from pathlib import Path

from seq2seq_online import Term, Translator, read_terms
from seq2seq_online.corpus import read_pairs
from seq2seq_online.metrics import bleu


def plain(text: str) -> str:
    return text.lower().replace("’", "'")


def share_used(terms: list[Term], pairs: list, translations: list[str]) -> float:
    """Of the terms that a source has and its reference uses. It shares no code with the graph."""
    targets = {term.source: plain(term.target) for term in terms}
    longest_first = "|".join(map(re.escape, sorted(targets, key=len, reverse=True)))
    used = [
        targets[found] in plain(text)
        for (source, reference), text in zip(pairs, translations, strict=True)
        for found in re.findall(rf"\b({longest_first})(?:e?s)?\b", source.lower())
        if targets[found] in plain(reference)
    ]
    return round(100 * sum(used) / len(used), 1)


def post_edited(translator: Translator, pairs: list) -> list[str]:
    translations = []
    for source, reference in pairs:
        translations += translator.translate([source])
        translator.learn(source, reference)
    return translations


def cost(model: Path, terms: list[Term], sources: list[str]) -> dict[str, float]:
    """Single sentences, in turns, as a ratio to the time with no term."""
    generator = random.Random(0)
    words = ("".join(generator.choices(string.ascii_lowercase, k=9)) for _ in range(10_000))
    others = [Term(word, word[::-1]) for word in words]
    glossaries = {"none": [], "absent": others, "with the glossary": others[len(terms) :] + terms}
    translators = {name: Translator.load(model) for name in glossaries}
    times = dict.fromkeys(glossaries, 0.0)
    for name, translator in translators.items():
        translator.add_terms(glossaries[name])
        translator.translate(sources[:20])
    for source in sources:
        for name, translator in translators.items():
            start = time.perf_counter()
            translator.translate([source])
            times[name] += time.perf_counter() - start
    return {name: round(seconds / times["none"], 2) for name, seconds in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "data", "glossary"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--edited", type=int, default=400, help="segments to post-edit")
    parser.add_argument("--timed", type=int, default=0, help="only time, on so many segments")
    parser.add_argument("--output", type=Path, help="for the static translations, to read")
    given = parser.parse_args()
    with Translator.load(given.model) as translator:
        pairs = read_pairs(given.data, translator.languages)
        terms = read_terms(given.glossary, translator.languages)
        sources, references = map(list, zip(*pairs, strict=True))
        if given.timed:
            return print(json.dumps(cost(given.model, terms, sources[: given.timed])))
        before = translator.translate(sources)
        found = [best for best, *_ in translator.search(sources, terms=terms)]
        after = [best.text for best in found]
        # Each term that the model uses by itself is forbidden.
        barred = [term._replace(kind="forbid") for term in terms]
        tempted = [pair for pair, best in zip(pairs, found, strict=True) if best.terms][:150]
        avoided = [best for best, *_ in translator.search([s for s, _ in tempted], terms=barred)]
        figures = {
            "bleu": [round(bleu(texts, references), 1) for texts in (before, after)],
            "used": [share_used(terms, pairs, texts) for texts in (before, after)],
            "others changed": sum(
                a != b.text for a, b in zip(before, found, strict=True) if not b.terms
            ),
            "forbidden, written": [
                sum(len(best.terms) for best in avoided),
                sum(
                    bool(re.search(rf"\b{re.escape(plain(term.target))}s?\b", plain(best.text)))
                    for best in avoided
                    for term in best.terms
                ),
            ],
        }
        print(json.dumps(figures), flush=True)
        if given.output:
            rows = zip(sources, before, found, strict=True)
            lines = (f"{source}\t{old}\t{best.text}\n" for source, old, best in rows if best.terms)
            given.output.write_text("".join(lines), encoding="utf-8")
    edited = []
    for glossary in ([], terms) if given.edited else ():
        with Translator.load(given.model) as translator:
            translator.add_terms(glossary)
            translations = post_edited(translator, pairs[: given.edited])
        edited.append(round(bleu(translations, references[: given.edited]), 1))
    print(json.dumps({"bleu while post-editing": edited}))


if __name__ == "__main__":
    main()
