"""The figures of a pretrained model that no verb prints.

    python benchmarks/pretrained.py post-edit EXPORT DATA [--after=DATA] [--first=400]
    python benchmarks/pretrained.py tags EXPORT DATA

`post-edit` works as `simulate` does, but with a state folder, whose size it reports. It also gives
BLEU-t, for which apostrophes, quotation marks and ellipses are made plain on both sides.
`tags` translates segments with inline tags, and sees where those went.
"""

import argparse
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from lxml import etree

from seq2seq_online import Translator
from seq2seq_online.corpus import read_pairs
from seq2seq_online.experiments.simulate import simulate, translated
from seq2seq_online.metrics import bleu
from seq2seq_online.metrics.recall import new_word_recall
from seq2seq_online.startup import start_tensorflow

PLAIN = str.maketrans(dict.fromkeys("‘’", "'") | dict.fromkeys("“”«»", '"') | {"…": "..."})
TAG = re.compile(r"</?\w[^<>]*>")


def scores(hypotheses: Sequence[str], references: Sequence[str], language: str) -> str:
    plain = ([text.translate(PLAIN) for text in side] for side in (hypotheses, references))
    recalls = new_word_recall(hypotheses, references, language)
    return (
        f"BLEU {bleu(hypotheses, references, language):.1f}, BLEU-t {bleu(*plain, language):.1f}, "
        + ", ".join(f"{name} {recall.percent:.1f}" for name, recall in recalls.items())
    )


def post_edit(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        with Translator.load(arguments.export, state_dir=folder) as translator:
            languages = translator.languages
            other = read_pairs(arguments.after, languages) if arguments.after else []
            result = simulate(translator, read_pairs(arguments.data, languages), other)
        size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    for count in dict.fromkeys([min(arguments.first, len(result.pairs)), len(result.pairs)]):
        for name, texts in (("static", result.static), ("adapted", result.adapted)):
            line = scores(texts[:count], result.references[:count], languages[1])
            print(f"first {count}, {name}: {line}")
    if held_out := result.held_out:
        print(f"other text: BLEU {held_out.static_bleu:.2f}, then {held_out.adapted_bleu:.2f}")
    print(f"state folder: {size / 1e6:.1f} MB")


def phrases(text: str) -> list[tuple[str, str]] | None:
    """Each element's name and text, or None unless the tags are well nested."""
    try:
        root = etree.fromstring(f"<root>{text}</root>")
    except etree.XMLSyntaxError:
        return None
    return [(each.tag, folded("".join(each.itertext()))) for each in root.iterdescendants()]


def folded(text: str) -> str:
    return " ".join(text.translate(PLAIN).lower().split())


def count_tags(sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str]) -> str:
    whole = produced = placed = 0
    for source, hypothesis, reference in zip(sources, hypotheses, references, strict=True):
        ours, words = phrases(hypothesis), folded(TAG.sub("", hypothesis))
        whole += ours is not None and Counter(TAG.findall(source)) == Counter(
            TAG.findall(hypothesis)
        )
        for name, text in phrases(reference) or []:
            if text and re.search(rf"(?<!\w){re.escape(text)}(?!\w)", words):
                produced += 1
                placed += (name, text) in (ours or [])
    return (
        f"{whole} of {len(sources)} segments have every tag, well nested. {placed} of {produced} "
        "pairs are round the reference's words, where those were produced."
    )


def tags(arguments: argparse.Namespace) -> None:
    with Translator.load(arguments.export) as translator:
        pairs = read_pairs(arguments.data, translator.languages)
        pairs = [pair for pair in pairs if TAG.search(pair.source)]
        hypotheses = translated(translator, pairs)
    sources, references = zip(*pairs, strict=True)
    print(count_tags(sources, hypotheses, references))


def main() -> None:
    measures = {"post-edit": post_edit, "tags": tags}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=measures)
    parser.add_argument("export", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--after", type=Path, help="translated before and after all the learning")
    parser.add_argument("--first", type=int, default=400, help="segments that are scored apart too")
    arguments = parser.parse_args()
    start_tensorflow(own_process=True)
    measures[arguments.measure](arguments)


if __name__ == "__main__":
    main()
