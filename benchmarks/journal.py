"""What a state folder costs: on each update, and when it is opened with many edits.

The last line of standard output is one JSON object.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from stages import rounded
from tqdm import trange

from seq2seq_online import Translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.corpus import Pair, read_pairs
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.state.folder import SNAPSHOTS
from seq2seq_online.startup import start_tensorflow

BLOCK = 20  # updates by one side, before it is the other's turn
LONGEST = 200  # characters, so that the model refuses no pair


def apart(measure: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    """Runs it in a new process, where no graph is loaded yet."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, start_tensorflow, (True,)) as process:
        return process.submit(measure, *arguments).result()


def edits(model: Path, data: str) -> Iterator[Pair]:
    pairs = read_pairs(data, Export.find(model).languages)
    return itertools.cycle(pair for pair in pairs if max(map(len, pair)) <= LONGEST)


def resident_mb() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() // 2**20


def update_cost(model: Path, data: str, state: Path, count: int) -> dict[str, Any]:
    """Mean times, so that the waits for snapshots count. The bare side calls the signature."""
    bare, pairs = InProcessModel(Export.find(model)), edits(model, data)

    def update(source: str, target: str) -> None:
        bare.call("update", source=[source], target=[target], expected_state=[""])

    with Translator.load(model, state) as translator:
        sides = {"bare_update_ms": update, "journalled_update_ms": translator.learn}
        totals, blocks = dict.fromkeys(sides, 0.0), max(1, count // BLOCK)
        for turn in range(blocks + 1):
            block = list(itertools.islice(pairs, BLOCK))
            for name, learn in sorted(sides.items(), reverse=turn % 2 == 1):
                began = time.perf_counter()
                for pair in block:
                    learn(*pair)
                if learn is not update:
                    translator._replica._background.submit(int).result()  # a snapshot under way
                if turn:  # the first warms up
                    totals[name] += time.perf_counter() - began
    means = {name: 1000 * total / (blocks * BLOCK) for name, total in totals.items()}
    added = means["journalled_update_ms"] / means["bare_update_ms"] - 1
    return means | {"added_percent": 100 * added}


def fill(model: Path, data: str, state: Path, crashed: Path, count: int) -> dict[str, Any]:
    """Learns `count` edits. `crashed` lacks the last snapshot, as after a kill just before it."""
    resident, pairs = {}, edits(model, data)
    with Translator.load(model, state) as translator:
        for done in trange(1, count + 1, desc="learning", mininterval=10):
            translator.learn(*next(pairs))
            if done % max(1, count // 5) == 0:
                resident[done] = resident_mb()
        # On until the next snapshot, so that it is as far as can be from the one before.
        taken = translator._replica.folder.snapshots.all
        before = taken().keys()
        while taken().keys() <= before:
            translator.learn(*next(pairs))
        newest = taken()[max(taken())]
    shutil.copytree(state, crashed)
    for path in (crashed / SNAPSHOTS).iterdir():
        if int(path.name.split("-")[0]) >= int(newest.name.split("-")[0]):
            shutil.rmtree(path)
    return {
        "resident_mb_after": resident,
        "journal_mb": (state / "journal.sqlite").stat().st_size / 2**20,
        "folder_mb": sum(path.stat().st_size for path in state.rglob("*")) / 2**20,
    }


def opening(model: Path, state: Path) -> dict[str, Any]:
    """From after TensorFlow's import. The folder is left as it was found."""
    copy = state.with_name(f"copy-{os.getpid()}")
    if state.exists():
        shutil.copytree(state, copy)
    began = time.perf_counter()
    with Translator.load(model, copy) as translator:
        figures = {"open_s": time.perf_counter() - began, "edits": translator.status().step}
        translator.warm_up()  # which a replay has partly paid for already
        figures |= {"ready_s": time.perf_counter() - began, "resident_mb": resident_mb()}
        if last := translator.history(last=5):
            began = time.perf_counter()
            translator.undo(last[0].id)
            figures["undo_fifth_last_s"] = time.perf_counter() - began
    shutil.rmtree(copy)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", help="pairs to learn, again and again if they are few")
    parser.add_argument("--edits", type=int, default=10_000, help="in the folder that is opened")
    parser.add_argument("--updates", type=int, default=400, help="timed on each side")
    parser.add_argument("--rounds", type=int, default=1, help="openings, of which the best counts")
    parser.add_argument("--scratch", help="a folder on the disk to be measured")
    arguments = parser.parse_args()
    model, data = arguments.model, arguments.data

    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        folders = {name: Path(scratch, name) for name in ("empty", "closed", "killed")}
        figures = apart(update_cost, model, data, Path(scratch, "t"), arguments.updates)
        figures |= apart(fill, model, data, folders["closed"], folders["killed"], arguments.edits)
        print("Opening", file=sys.stderr)
        for _, (name, state) in itertools.product(range(arguments.rounds), folders.items()):
            opened = apart(opening, model, state)
            figures[name] = min(figures.get(name, opened), opened, key=lambda f: f["open_s"])
    for name, stage in itertools.product(["closed", "killed"], ["open", "ready"]):
        ratio = figures[name][f"{stage}_s"] / figures["empty"][f"{stage}_s"]
        figures[name][f"{stage}_times_empty"] = ratio
    print(json.dumps(rounded(figures)))


if __name__ == "__main__":
    main()
