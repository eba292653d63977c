"""What importing costs: against learning a pair at a time, and as the memory grows.

The last line of standard output is one JSON object.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path
from typing import Any

from stages import rounded

from seq2seq_online import Translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.corpus import Pair, read_pairs
from seq2seq_online.startup import start_tensorflow

LONGEST = 200  # characters, so that the model refuses no pair
ROUNDS = 4  # in which the two ways take turns


def distinct_pairs(model: Path, data: str, count: int) -> list[Pair]:
    """Shuffled, so that any first part is like the whole. Too few are repeated with a number."""
    found = read_pairs(data, Export.find(model).languages)
    pairs = list({pair.source: pair for pair in found if max(map(len, pair)) <= LONGEST}.values())
    random.Random(0).shuffle(pairs)
    more = (
        Pair(*(f"{text} ({n})" for text in pairs[n % len(pairs)])) for n in range(len(pairs), count)
    )
    return [*pairs[:count], *more]


def against_learn(model: Path, pairs: list[Pair], scratch: Path) -> dict[str, float]:
    """The same pairs by each way, into a state folder of its own."""
    seconds = {"learn": 0.0, "import": 0.0}
    with (
        Translator.load(model, scratch / "learn") as single,
        Translator.load(model, scratch / "import") as batched,
    ):
        single.learn(*pairs[0])
        batched.learn_all(pairs[:1])
        for turn in range(ROUNDS):
            part, began = pairs[1 + turn :: ROUNDS], time.perf_counter()
            for pair in part:
                single.learn(*pair)
            between = time.perf_counter()
            batched.learn_all(part)
            seconds["learn"] += between - began
            seconds["import"] += time.perf_counter() - between
    each = {f"{way}_ms_a_pair": 1000 * total / (len(pairs) - 1) for way, total in seconds.items()}
    return each | {"times_as_fast": seconds["learn"] / seconds["import"]}


def whole_import(model: Path, pairs: list[Pair], state: Path) -> float:
    """Milliseconds a pair, into an empty folder, with the checks before the first batch."""
    with Translator.load(model, state) as translator:
        translator.learn_all(pairs[:1])
        began = time.perf_counter()
        learnt = translator.learn_all(pairs[1:])
        return 1000 * (time.perf_counter() - began) / len(learnt)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", help="pairs to import")
    parser.add_argument("--pairs", type=int, default=400, help="learnt by each way")
    parser.add_argument("--sizes", type=int, nargs="*", default=[5_000, 50_000], help="imported")
    parser.add_argument("--scratch", help="a folder on the disk to be measured")
    arguments = parser.parse_args()
    model, sizes = arguments.model, arguments.sizes
    pairs = distinct_pairs(model, arguments.data, 1 + max([arguments.pairs, *sizes]))

    start_tensorflow(own_process=True)
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as name, Translator.load(model):
        scratch = Path(name)  # the open Translator keeps the graph loaded
        figures: dict[str, Any] = against_learn(model, pairs[: 1 + arguments.pairs], scratch)
        each = {size: whole_import(model, pairs[: 1 + size], scratch / str(size)) for size in sizes}
    if each:
        figures |= {"ms_a_pair_by_size": each, "growth": each[max(each)] / each[min(each)]}
    print(json.dumps(rounded(figures)))


if __name__ == "__main__":
    main()
