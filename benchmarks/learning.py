"""What the memory gains, forgets and costs.

    python benchmarks/learning.py parts MODEL DOCUMENT GENERAL
    python benchmarks/learning.py terms MODEL
    python benchmarks/learning.py harm MODEL GENERAL GERMAN
    python benchmarks/learning.py time RUN_DIR MEMORY DOCUMENT

`terms` and `harm` are for an English-Spanish model, and GERMAN is English-German DATA. The last
line of standard output is one JSON object.
"""

import argparse
import itertools
import json
import random
import re
import string
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seq2seq_online import Translator
from seq2seq_online.config.settings import MemorySettings
from seq2seq_online.corpus import Pair, read_pairs
from seq2seq_online.metrics import bleu
from seq2seq_online.metrics.recall import new_word_recall
from seq2seq_online.startup import start_tensorflow

# Each with a Spanish word that is not the usual one of LibreOffice's help.
TERMS = {
    "computer": "computadora",
    "folder": "gaveta",
    "mouse": "perilla",
    "spreadsheet": "planilla",
    "password": "clave",
    "slide": "lámina",
    "template": "maqueta",
    "layer": "manta",
    "printer": "prensa",
    "scanner": "digitalizadora",
}
LESSONS = [
    ("Restart the {}.", "Reinicie la {}."),
    ("Select a {} from the list.", "Seleccione una {} de la lista."),
    ("The name of the {} is shown here.", "El nombre de la {} se muestra aquí."),
]
FRAMES = [
    ("Export the table to the {} list.", "Exporte la tabla a la lista de {}."),
    ("Click the {} button to close the dialog.", "Pulse el botón {} para cerrar el diálogo."),
    ("Opens the {} settings.", "Abre la configuración de {}."),
    ("You can change the name of the {}.", "Puede cambiar el nombre de {}."),
    ("Delete {}", "Eliminar {}"),
]
FILLINGS = {
    "FAQ": "preguntas frecuentes",
    "SKU": "referencias",
    "printer": "impresora",
    "scanner": "escáner",
    "Zorblat": "Zorblat",
    "password": "clave secreta",
    "URL": "dirección web",
    "chart": "gráfica",
}


def best(translator: Translator, sources: Sequence[str]) -> list[str]:
    return [found[0].text for found in translator.search(sources)]


def measures(hypotheses: Sequence[str], pairs: Sequence[Pair]) -> dict[str, float]:
    references = [pair.target for pair in pairs]
    recall = new_word_recall(hypotheses, references)
    figures = {"bleu": bleu(hypotheses, references)} | {n: r.percent for n, r in recall.items()}
    return {name: round(value, 2) for name, value in figures.items()}


def parts(model: Path, document: Path, general: Path) -> dict[str, Any]:
    """Post-edits the document with more and more of the default learner."""
    rows: dict[str, Any] = {}
    for name, settings in {"default": None, "vote": {"learning_rate": 0}}.items():
        with Translator.load(model, settings=settings) as translator:
            pairs, others = (read_pairs(data, translator.languages) for data in (document, general))
            sources = [pair.source for pair in others]
            if not rows:
                static, before = best(translator, [s for s, _ in pairs]), best(translator, sources)
                rows["static"] = measures(static, pairs) | {"general": measures(before, others)}
            found = []
            for pair in pairs:
                found.append(translator.candidates(pair.source)[0])
                translator.learn(*pair)
            rows[name] = measures([candidate.text for candidate in found], pairs)
            rows[name]["general"] = measures(best(translator, sources), others)
            if not settings:
                rows["drilled"] = drilled(translator, pairs, others, before)
    exact = [new.text if new.match == 1 else old for new, old in zip(found, static, strict=True)]
    return rows | {"exact": measures(exact, pairs)}


def drilled(
    translator: Translator, pairs: Sequence[Pair], others: Sequence[Pair], before: Sequence[str]
) -> dict[str, Any]:
    """Learns the last long edit 30 times more, and looks for its words where they are alien."""

    def words(*texts: str) -> set[str]:
        return set(re.findall(r"\w{4,}", " ".join(texts).lower()))

    edit = next(pair for pair in reversed(pairs) if len(words(pair.target)) >= 8)
    for _ in range(30):
        translator.learn(*edit)
    after = best(translator, [pair.source for pair in others])
    alien = words(edit.target) - words(*before, *(pair.target for pair in others))
    intruded = sum(bool(alien & words(text)) for text in after)
    return {"general": measures(after, others), "alien_words": len(alien), "intruded": intruded}


def terms(model: Path) -> dict[str, int]:
    """Three edits with a term, and then two other sentences, one with a capital."""
    used = dict.fromkeys(["static", "static_capital", "learnt", "learnt_capital"], 0)
    with Translator.load(model) as translator:

        def count(stage: str, english: str, spanish: str) -> None:
            sources = [f"The {english} is slow.", f"Open {english.title()} Settings."]
            for kind, text in zip(("", "_capital"), best(translator, sources), strict=True):
                used[stage + kind] += spanish in text.lower()

        for english, spanish in TERMS.items():
            translator.reset()
            count("static", english, spanish)
            for source, target in LESSONS:
                translator.learn(source.format(english), target.format(spanish))
            count("learnt", english, spanish)
    return used | {"terms": len(TERMS)}


def harm(model: Path, general: Path, german: Path) -> dict[str, int]:
    """What edits do to sentences that differ in one word, and bad edits to unrelated ones."""

    def stems(*texts: str) -> set[str]:
        return {word[:5] for word in re.findall(r"\w{3,}", " ".join(texts).lower())}

    counts: Counter[str] = Counter(borrowed=0)
    with Translator.load(model) as translator:
        for (source, target), (word, wording) in itertools.product(FRAMES, FILLINGS.items()):
            others = [source.format(other) for other in FILLINGS if other != word]
            before = best(translator, others)
            translator.learn(source.format(word), target.format(wording))
            for old, new in zip(before, best(translator, others), strict=True):
                counts.update(neighbours=1, borrowed=bool(stems(wording) & stems(new) - stems(old)))
            translator.reset()

        generator = random.Random(0)
        pairs = read_pairs(general, translator.languages)
        edits = generator.sample(read_pairs(german, ("en", "de")), 25)
        for source, _ in generator.sample(pairs[300:], 25):
            keys = (generator.choices(string.ascii_lowercase, k=6) for _ in source.split())
            edits.append(Pair(source, " ".join(map("".join, keys))))
        sources = [source for source, _ in pairs[:300] if source not in dict(edits)]
        before = best(translator, sources)
        counts["bad_edits"] = len(edits)
        counts["flagged"] = sum(translator.learn(*edit).doubtful for edit in edits)
        alien = stems(*dict(edits).values()) - stems(*before, *sources, *dict(pairs).values())
        counts["unrelated"] = len(sources)
        counts["intruded"] = sum(bool(alien & stems(text)) for text in best(translator, sources))
        translator.reset()
        counts["good_edits"] = len(pairs[:300])
        counts["good_flagged"] = sum(translator.learn(*pair).doubtful for pair in pairs[:300])
    return dict(counts)


def timed(run_dir: Path, memory: Path, document: Path) -> dict[str, float]:
    """Translates with no memory, an empty and a full one, in turns. Joins pairs to have enough."""
    from seq2seq_online.exporting.options import ExportOptions
    from seq2seq_online.exporting.saved_model import export_runs
    from seq2seq_online.runs.run import Run

    run = Run.open(run_dir)
    own = list(dict(read_pairs(memory, run.languages)).items())
    joined = ((f"{a} {c}", f"{b} {d}") for (a, b), (c, d) in itertools.pairwise(own))
    held = [*own, *joined][: MemorySettings().memory_capacity]
    sources = [pair.source for pair in read_pairs(document, run.languages)[:200]]
    with tempfile.TemporaryDirectory() as folder:
        none, empty = (
            Translator.load(export_runs([run], Path(folder), ExportOptions(read_only=read_only)))
            for read_only in (True, False)
        )
        started = time.perf_counter()
        version = export_runs([run], Path(folder), ExportOptions(memory=held))
        figures = {"segments": len(held), "export_s": time.perf_counter() - started}
        figures["export_mb"] = sum(path.stat().st_size for path in version.rglob("*")) / 1e6
        full = Translator.load(version)
        print("Timing", file=sys.stderr)
        seconds: dict[str, list[float]] = {"none_ms": [], "empty_ms": [], "full_ms": []}
        for source in sources:
            for translator, times in zip((none, empty, full), seconds.values(), strict=True):
                started = time.perf_counter()
                translator.candidates(source)
                times.append(time.perf_counter() - started)
    figures |= {name: 1000 * sum(times[2:]) / len(times[2:]) for name, times in seconds.items()}
    figures["ratio"] = figures["full_ms"] / figures["empty_ms"]
    return {name: round(value, 2) for name, value in figures.items()}


def main() -> None:
    measurements: dict[str, Any] = {"parts": parts, "terms": terms, "harm": harm, "time": timed}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", choices=measurements)
    parser.add_argument("paths", type=Path, nargs="+")
    given = parser.parse_args()
    start_tensorflow(own_process=True)
    print(json.dumps(measurements[given.what](*given.paths)))


if __name__ == "__main__":
    main()
