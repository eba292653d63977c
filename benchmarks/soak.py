"""Kills a learning process at random moments, and checks what the next one finds.

Each process opens the newest version with the same state folder, and learns, undoes and publishes
until its SIGKILL. It must find every change that was acknowledged, and at most the one under way.
A plain host then learns the same edits, and must get each loss and state that the processes got.

Loading a graph takes seconds, so the processes borrow this one's, which forgets everything between
them. They write every file themselves. With --whole, each loads its own.
The last line of standard output is one JSON object.
"""

import argparse
import copy
import itertools
import json
import math
import multiprocessing
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm, trange

from seq2seq_online import Translator
from seq2seq_online.artifact.folder import Export, versions
from seq2seq_online.artifact.graph_file import VARIABLES
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.replicas import local_replica
from seq2seq_online.startup import start_tensorflow

WORDS = ["open", "close", "save", "the", "file", "menu", "report", "new", "small", "now"]
WHILE_OPENING = 0.2  # the share of kills that come in the time that opening takes
MOST_CALLS, MOST_SECONDS = 8, 0.2  # the others come after up to so many calls, and up to so long
PATIENCE = 600  # seconds


class Learnt(NamedTuple):
    before: list[str]  # the ids that the model held
    id: str
    loss: float
    state: str


def pair(id: str) -> tuple[str, str]:
    generator = random.Random(id)
    return " ".join(generator.choices(WORDS, k=4)), " ".join(generator.choices(WORDS, k=4))


class Borrowed:
    """An InProcessModel at the other end of a pipe, which knows it and its forks by number."""

    def __init__(self, lender: Connection, export: Export) -> None:
        self._lender, self._lock, self._saving = lender, threading.Lock(), threading.Lock()
        self._scratch, self._number = export.folder.parents[1] / "lent", 0
        self.restore(export.folder / VARIABLES)

    def fork(self) -> "Borrowed":
        fork = copy.copy(self)
        fork._number = self._ask("fork")
        return fork

    def call(self, signature: str, **inputs: list[Any]) -> dict[str, Any]:
        return self._ask("call", signature, **inputs)

    def restore(self, folder: Path) -> None:
        self._ask("restore", folder)

    def save(self, folder: Path) -> None:
        self._write("save", folder)

    def save_state(self, folder: Path, source: Path | None = None) -> None:
        self._write("save_state", folder, source)

    def close(self) -> None:
        self._ask("close")

    def _write(self, method: str, folder: Path, *arguments: Any) -> None:
        with self._saving:
            self._ask(method, self._scratch, *arguments)
            shutil.copytree(self._scratch, folder)  # here, where a kill can cut it short

    def _ask(self, method: str, *arguments: Any, **named: Any) -> Any:
        with self._lock:
            self._lender.send((self._number, method, arguments, named))
            return self._lender.recv()


def lend(model: InProcessModel | None, borrower: Connection) -> None:
    lent = [model.fork()] if model else []
    with borrower, suppress(EOFError, ConnectionError):
        while lent:
            number, method, arguments, named = borrower.recv()
            result = getattr(lent[number], method)(*arguments, **named)
            if method == "fork":
                lent.append(result)
                result = len(lent) - 1
            borrower.send(result)


def work(folder: Path, name: str, parent: Connection, lender: Connection | None) -> None:
    """Announces each call, and then its result. Never returns."""
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a kill would leave behind
    if lender:
        local_replica.InProcessModel = lambda export: Borrowed(lender, export)
    local_replica.SECONDS_A_SNAPSHOT, local_replica.WORK_A_SNAPSHOT = 0.05, 1  # to be caught at it
    generator = random.Random(name)
    translator = Translator.load(folder / "models", folder / "state")
    parent.send(("opened", [edit[:3] for edit in translator.history()]))
    for count in itertools.count():
        chance = generator.random() if count else 1
        if chance < 0.07:
            parent.send(("publish", None))
            translator.publish(folder / "models")
            parent.send(("done", None))
        elif chance < 0.2 and (recent := translator.history(last=4)):
            parent.send(("undo", id := generator.choice(recent).id))
            translator.undo(id)
            parent.send(("done", None))
        else:
            parent.send(("learn", id := f"{name}:{count}"))
            edit = translator.learn(*pair(id), id=id)
            parent.send(("done", (edit.loss, edit.state)))


class Soak:
    """One state folder, and what its processes have acknowledged."""

    def __init__(self, model: Path, folder: Path, seed: int, whole: bool = False) -> None:
        shutil.copytree(model, folder / "models/1")
        self.model, self.folder, self.seed = model, folder, seed
        self._lent = None if whole else InProcessModel(Export.find(model))
        self.counts: Counter[str] = Counter()
        self.learnt: list[Learnt] = []
        self.held: list[str] = []
        self._unanswered: list[str] | None = None  # what it holds if the last call went through
        self._generator, self._opening_seconds = random.Random(seed), 0.0

    def run(self, kills: int) -> None:
        """One more process than `kills`, to see what the last kill left."""
        for life in trange(kills + 1, desc="processes", delay=5, mininterval=5):
            early = 0 < life < kills and self._generator.random() < WHILE_OPENING
            doing = self._follow(self._live(f"{self.seed}:{life}", early))
            if life < kills:
                self.counts.update(["kills", f"killed_in_{doing}"])
                self.counts["killed_in_a_snapshot"] += any(self.folder.glob("state/*/.draft-*"))
            for _, version in sorted(versions(self.folder / "models").items())[:-1]:
                shutil.rmtree(version)  # the base too: undo must do without

    def _live(self, name: str, early: bool) -> Iterator[tuple[str, Any]]:
        """Starts a process, kills it, and yields all that it said."""
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tensorflow_text"])  # imported once, for all of them
        ours, theirs = context.Pipe(duplex=False)
        borrower, lender = context.Pipe()
        with theirs, lender:
            arguments = self.folder, name, theirs, self._lent and lender
            process = context.Process(target=work, args=arguments)
            process.start()
        lending = threading.Thread(target=lend, args=(self._lent, borrower))
        lending.start()
        began = time.monotonic()
        try:
            calls = 0 if early else self._generator.randint(1, MOST_CALLS)
            for message in range(calls and 1 + 2 * calls):
                require(ours.poll(PATIENCE), f"process {name} hangs")
                yield ours.recv()
                if message == 0:
                    self._opening_seconds = time.monotonic() - began
            most = self._opening_seconds if early else MOST_SECONDS
            time.sleep(self._generator.uniform(0, most))
        finally:
            process.kill()
            process.join()
            lending.join()
        require(process.exitcode == -signal.SIGKILL, f"process {name} failed by itself")
        with ours, suppress(EOFError):
            while True:
                yield ours.recv()

    def _follow(self, messages: Iterator[tuple[str, Any]]) -> str:
        """Checks the history that a process found, and returns what it was doing at its end."""
        doing = "opening"
        for kind, value in messages:
            if kind == "opened":
                found = [id for id, *_ in value]
                require(found in (self.held, self._unanswered), f"{self.held} became {found}")
                require(value == [(id, *pair(id)) for id in found], "an edit's text changed")
                self.counts["unacknowledged_but_kept"] += found != self.held
                self.held, self._unanswered = found, None
            elif kind == "done":
                if doing == "learn":
                    self.learnt.append(Learnt(self.held, self._unanswered[-1], *value))
                self.counts[f"acknowledged_{doing}"] += 1
                self.held, self._unanswered, doing = self._unanswered, None, "no_call"
            else:
                others = [id for id in self.held if id != value]
                self._unanswered, doing = others + [value] * (kind == "learn"), kind
        return doing

    def compare(self) -> None:
        """Each edit's loss shows the weights that it met, and its state the updates before it."""
        import tensorflow as tf

        loaded = tf.saved_model.load(str(self.model))
        variables, kept = tf.train.Checkpoint(loaded), str(self.folder / "plain")
        variables.write(kept)
        saved, now = 0, []  # `kept` holds the first so many of the edits that were never undone
        for before, id, loss, state in self.learnt:
            if now != before[: len(now)]:
                variables.read(kept)
                now = self.held[:saved]
            for each in [*before[len(now) :], id]:
                source, target = (tf.constant([text]) for text in pair(each))
                reply = loaded.signatures["update"](
                    source=source, target=target, expected_state=tf.constant([""])
                )
                now.append(each)
                if len(now) >= saved + 5 and now == self.held[: len(now)]:
                    variables.write(kept)
                    saved = len(now)
            require(reply["state"].numpy()[0].decode() == state, f"{id} met another state")
            require(math.isclose(reply["loss"][0], loss, rel_tol=1e-6), f"{id} met other weights")


def require(condition: bool, failure: str) -> None:
    if not condition:
        raise AssertionError(failure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an export that can learn")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--whole", action="store_true", help="each process loads its own graph")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    model = Export.find(arguments.model).folder

    start_tensorflow(own_process=True)
    with tempfile.TemporaryDirectory() as scratch:
        soak = Soak(model, Path(scratch), arguments.seed, arguments.whole)
        soak.run(arguments.kills)
        print(f"Comparing {len(soak.learnt)} edits with a plain host's", file=sys.stderr)
        soak.compare()
    print(json.dumps(soak.counts, sort_keys=True))


if __name__ == "__main__":
    main()
