"""Times this project against OpenNMT-tf, CTranslate2 and PyTorch, and prints a Markdown table.

Each side is a process that stays alive. The sides take turns on the same inputs, since a
machine's speed drifts. The first run installs the peers, which takes some GB. docs/speed.md has
the method. A model wrote the default sentences, peers/sentences.tsv, and their translations.
"""

import argparse
import hashlib
import json
import random
import re
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import stages
import workload
from peers.installing import start_peer
from peers.worker import Timing, Worker
from stages import rounded
from workload import LENGTH, SIZES, TRAINING_BATCH, Sentences

from seq2seq_online import Error
from seq2seq_online.artifact.folder import Export, versions
from seq2seq_online.config.settings import DEFAULT_BEAM
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.corpus import read_pairs
from seq2seq_online.exporting.options import ExportOptions

T5 = "google-t5/t5-small"
PRECISIONS = ("float32", "int8")
BATCH, REMEMBERED, PAIRS = 32, 300, 64
WARM_UP_TURNS = 2

Pairs = Sequence[Sequence[str]]


class Side(NamedTuple):
    """What one side does in a comparison."""

    worker: Worker
    method: str
    turns: Sequence[Sequence[Sequence[Any]]]  # for each turn, the arguments of each of its calls


class Line(NamedTuple):
    """One of the table, with a timing for each turn."""

    work: str
    against: str
    ours: list[Timing]
    theirs: list[Timing]

    def cells(self) -> list[str]:
        turns = zip(self.ours, self.theirs, strict=True)
        ratios = [theirs.seconds / ours.seconds for ours, theirs in turns]
        low, _, high = statistics.quantiles(ratios, method="inclusive")
        ours, theirs = milliseconds(self.ours), milliseconds(self.theirs)
        cpu = [sum(turn.cpu_seconds for turn in side) for side in (self.ours, self.theirs)]
        times = [f"{ours:,.0f} ms", f"{theirs:,.0f} ms", f"**{theirs / ours:.2f}**"]
        spread = f"{low:.2f} to {high:.2f}"
        return [self.work, self.against, *times, spread, f"{cpu[1] / cpu[0]:.2f}"]


HEADINGS = [
    "Work",
    "Against",
    "Ours",
    "Theirs",
    "Times as fast",
    "Middle half of turns",
    "In CPU time",
]


def milliseconds(timings: Sequence[Timing]) -> float:
    return 1000 * statistics.mean(timing.seconds for timing in timings)


def take_turns(*sides: Side) -> list[list[Timing]]:
    """Each side's timings, but for the first turns, which warm it up. Who goes first rotates."""
    timings: list[list[Timing]] = [[] for _ in sides]
    for turn in range(len(sides[0].turns)):
        for place in range(len(sides)):
            which = (turn + place) % len(sides)
            worker, method, turns = sides[which]
            timings[which].append(worker.time(method, turns[turn]))
    return [each[WARM_UP_TURNS:] for each in timings]


def warmed(turns: Sequence[Any]) -> list[Any]:
    """For work that leaves nothing behind, so that the warm-up may repeat some of it."""
    return [*turns[:WARM_UP_TURNS], *turns]


def prefixes(text: str, generator: random.Random) -> list[str]:
    """One from each quarter of `text`. Two end with a word and two inside one, in any order."""
    ends = [match.end() for match in re.finditer(r"\S(?=\s)", text)]
    insides = [match.end() for match in re.finditer(r"\w(?=\w)", text)]
    kinds = generator.sample([ends, ends, insides, insides], 4)
    aims = [len(text) * (quarter + generator.random()) / 4 for quarter in range(4)]
    return [
        text[: min(cuts or insides or [1], key=lambda cut: abs(cut - aim))]
        for cuts, aim in zip(kinds, aims, strict=True)
    ]


class Bench:
    """The comparisons. They share workers, which start when they are first needed."""

    def __init__(self, arguments: argparse.Namespace, exports: Path) -> None:
        self._arguments, self._exports = arguments, exports
        self._settings, self._size = arguments.settings, SIZES[arguments.size]
        self._workers: dict[Any, Worker] = {}

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].close()

    def search(self, rows: int, xla: bool = False) -> Iterator[Line]:
        sentences = self._sentences()
        turns, calls = (20, 5) if rows == 1 else (12, 1)
        work = [
            [[sentences.draw(rows)] for _ in range(calls)] for _ in range(WARM_UP_TURNS + turns)
        ]
        workers = self._recurrent(xla), self._opennmt()
        timings = take_turns(*(Side(worker, "translate", work) for worker in workers))
        name = "one sentence" if rows == 1 else f"batch of {rows}"
        yield Line(f"Recurrent, {name}{', `--xla`' * xla}", "OpenNMT-tf", *timings)

    def update(self, xla: bool = False) -> Iterator[Line]:
        sentences, ours = self._sentences(), self._recurrent(xla)
        ours.call("remember", [sentences.draw(2) for _ in range(REMEMBERED)])
        work = [[sentences.draw(2) for _ in range(5)] for _ in range(WARM_UP_TURNS + 20)]
        timings = take_turns(Side(ours, "learn", work), Side(self._opennmt(), "learn", work))
        ours.call("forget")
        yield Line(f"Recurrent, one update{', `--xla`' * xla}", "OpenNMT-tf's AdaGrad", *timings)

    def training(self) -> Iterator[Line]:
        sentences, steps = self._sentences(), range(WARM_UP_TURNS + 20)
        batches = [[sentences.draw(2) for _ in range(TRAINING_BATCH)] for _ in steps]
        with closing(stages.start(stages.Training, self._arguments.size)) as ours:
            sides = [
                Side(each, "train", [[[n]] for n in steps]) for each in (ours, self._opennmt())
            ]
            for side in sides:
                side.worker.call("prepare", batches)
            timings = take_turns(*sides)
        yield Line(f"Recurrent, a training step on {TRAINING_BATCH} pairs", "OpenNMT-tf", *timings)

    def t5_search(self, rows: int) -> Iterator[Line]:
        sources = [source for source, _ in self._pairs(("en", "fr"))]
        work = [[[sources[start : start + rows]]] for start in range(0, PAIRS, rows)]
        work = [[[sources[:2]]]] * WARM_UP_TURNS + work
        # A batch can be shared among cores in two ways. The peer is credited with its faster one.
        methods = ["translate"] if rows == 1 else ["translate", "translate_in_parts"]
        peers = [self._peer("t5", "CTranslate2", T5, each, DEFAULT_BEAM) for each in PRECISIONS]
        sides = [Side(peer, method, work) for peer in peers for method in methods]
        ours, *others = take_turns(Side(self._t5(), "translate", work), *sides)
        name = "one sentence" if rows == 1 else f"batch of {rows}"
        for number, precision in enumerate(PRECISIONS):
            ways = others[number * len(methods) : (number + 1) * len(methods)]
            theirs = min(ways, key=milliseconds)
            written = [
                sum(len(text) for turn in side for text in turn.results[0])
                for side in (ours, theirs)
            ]
            print(f"Characters written, by us and in {precision}: {written}", file=sys.stderr)
            yield Line(f"t5-small, {name}", f"CTranslate2, {precision}", ours, theirs)

    def t5_update(self) -> Iterator[Line]:
        pairs, ours = self._pairs(("en", "fr")), self._t5()
        numbered = [[f"{n}. {text}" for text in pairs[n % PAIRS]] for n in range(REMEMBERED)]
        ours.call("remember", numbered[WARM_UP_TURNS:])
        work = [[pair] for pair in [*numbered[:WARM_UP_TURNS], *pairs]]
        rank = ExportOptions.from_settings(self._settings).adapting.adapter_rank
        peer = self._peer("t5", "PyTorch", T5, rank)
        timings = take_turns(Side(ours, "learn", work), Side(peer, "learn", work))
        ours.call("forget")
        yield Line("t5-small, one update", "PyTorch's AdaGrad", *timings)

    def t5_completion(self) -> Iterator[Line]:
        return self._completion("t5-small", self._t5(), self._pairs(("en", "fr"))[::4])

    def model_completion(self) -> Iterator[Line]:
        export = Export.find(self._arguments.model)
        with closing(stages.start(stages.Translating, export.folder)) as ours:
            yield from self._completion(self._arguments.model, ours, self._pairs(export.languages))

    def _completion(self, name: str, ours: Worker, pairs: Pairs) -> Iterator[Line]:
        sources, references = zip(*pairs, strict=True)
        generator = random.Random(0)

        def completing(targets: Sequence[str]) -> Side:
            turns = [
                [[source, prefix] for prefix in prefixes(target, generator)]
                for source, target in zip(sources, targets, strict=True)
            ]
            return Side(ours, "complete", warmed(turns))

        whole, own, given = take_turns(
            Side(ours, "translate", warmed([[[[source]]] for source in sources])),
            completing(ours.call("translate", sources)),
            completing(references),
        )
        for typed, timings in ("its own translation", own), ("the reference", given):
            yield Line(f"{name}, completing {typed}", "translating that sentence", timings, whole)

    def _sentences(self) -> Sentences:
        return Sentences(workload.vocabulary(self._size))

    def _pairs(self, languages: tuple[str, str]) -> Pairs:
        return first_pairs(self._arguments.data, languages)

    def _recurrent(self, xla: bool) -> Worker:
        export = self._export("recurrent", self._arguments.size, LENGTH, {"xla": xla})
        return self._kept(export, lambda: stages.start(stages.Translating, export, LENGTH))

    def _t5(self) -> Worker:
        export = self._export("pretrained", T5)
        return self._kept(export, lambda: stages.start(stages.Translating, export))

    def _opennmt(self) -> Worker:
        size, words = self._size._asdict(), self._sentences().words
        peer = self._peer("opennmt_tf", "OpenNMT", size, words, LENGTH, DEFAULT_BEAM)
        if (count := peer.call("parameters")) != self._size.peer_parameters:
            raise RuntimeError(f"expected {self._size.peer_parameters} parameters, not {count}")
        return peer

    def _peer(self, name: str, *arguments: Any) -> Worker:
        python = self._arguments.peer_python
        return self._kept(json.dumps(arguments), lambda: start_peer(name, python, *arguments))

    def _kept(self, key: Any, start: Callable[[], Worker]) -> Worker:
        if key not in self._workers:
            self._workers[key] = start()
        return self._workers[key]

    def _export(self, kind: str, *arguments: Any) -> Path:
        choices = json.dumps([arguments, self._settings], sort_keys=True)
        folder = self._exports / f"{kind}-{hashlib.sha256(choices.encode()).hexdigest()[:8]}"
        if not versions(folder):
            print(f"Exporting to {folder}", file=sys.stderr)
            with closing(stages.start(stages.Exporting, folder, self._settings)) as exporting:
                exporting.call(kind, *arguments)
        return folder


# The rows of a group share their workers, which end before the next group's start.
GROUPS: list[dict[str, Callable[[Bench], Iterator[Line]]]] = [
    {
        "update": Bench.update,
        "update-xla": lambda bench: bench.update(xla=True),
        "sentence": lambda bench: bench.search(1),
        "sentence-xla": lambda bench: bench.search(1, xla=True),
        "batch": lambda bench: bench.search(BATCH),
        "training": Bench.training,
    },
    {
        "t5-sentence": lambda bench: bench.t5_search(1),
        "t5-batch": lambda bench: bench.t5_search(BATCH),
        "t5-update": Bench.t5_update,
        "t5-prefix": Bench.t5_completion,
    },
    {"model-prefix": Bench.model_completion},
]
ROWS = [name for group in GROUPS for name in group]


def first_pairs(data: Path, languages: tuple[str, str]) -> Pairs:
    pairs = [(pair.source, pair.target) for pair in read_pairs(data, languages)[:PAIRS]]
    if len(pairs) < PAIRS:
        sys.exit(f"{data} has {len(pairs)} pairs. Give --data with at least {PAIRS}.")
    return pairs


def parse_arguments() -> argparse.Namespace:
    """Finds mistakes now, and not minutes into a run."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", choices=ROWS, help="default: all")
    add("--size", choices=SIZES, default="small", help="of the recurrent model")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of the exports")
    add("--exports", type=Path, help="a folder that keeps them; empty it when the code changes")
    add("--model", help="an export of your own, for the row model-prefix")
    sentences = Path(__file__).parent / "peers/sentences.tsv"
    add("--data", type=Path, default=sentences, help=f"t5-small and --model get its first {PAIRS}")
    add("--peer_python", default="python3.11", help="makes the peers' virtualenvs")
    arguments = parser.parse_args()
    arguments.rows = arguments.rows or (ROWS if arguments.model else ROWS[:-1])
    arguments.settings = parse_overrides(arguments.set)
    ExportOptions.from_settings(arguments.settings)
    if any(row.startswith("t5") for row in arguments.rows):
        first_pairs(arguments.data, ("en", "fr"))
    if "model-prefix" in arguments.rows:
        if not arguments.model:
            parser.error("the row model-prefix needs --model")
        first_pairs(arguments.data, Export.find(arguments.model).languages)
    return arguments


def main() -> None:
    arguments, table = parse_arguments(), [HEADINGS, ["---"] * len(HEADINGS)]
    with ExitStack() as stack:
        exports = arguments.exports or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for group in GROUPS:
            with closing(Bench(arguments, exports)) as bench:
                for name in (name for name in group if name in arguments.rows):
                    for line in group[name](bench):
                        times = {
                            "ours": milliseconds(line.ours),
                            "theirs": milliseconds(line.theirs),
                        }
                        print(f"{name}, in ms: {rounded(times)}", file=sys.stderr)
                        table.append(line.cells())
    for cells in table:
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    try:
        main()
    except Error as error:
        sys.exit(str(error))
