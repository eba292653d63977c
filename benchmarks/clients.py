"""What many clients cost on one machine, and whether they wait. See docs/production.md.

    one      the RAM and the time for one more client
    beside   an edit and a short translation beside a batch of long segments, against alone
    many     many clients' edits through `serve`, each checked after a kill and a restart
    load     clients who translate, complete, edit, undo and import through `serve`, for a while

Prints one JSON object. `many` and `load` exit with status 1 after any error or wrong edit.
"""

import argparse
import json
import random
import re
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import median
from typing import Any

import httpx2
from serve import KEY, call, milliseconds, serving, summary, teach

from seq2seq_online import Translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.corpus import Pair, read_pairs
from seq2seq_online.runtime.hosts.stopping import Stop, Stopped
from seq2seq_online.runtime.state.folder import MEMORIES, read_journal
from seq2seq_online.startup import return_freed_memory, start_tensorflow

Options, Figures = argparse.Namespace, dict[str, Any]
SHORT = range(20, 80)  # characters of a source that is edited
MIX = {"translate": 40, "complete": 30, "edit": 24, "undo": 5, "import": 1}  # of a load run
IMPORTED = 30  # pairs in a file
CHECKED = 16  # segments in a call
PATIENCE = 1800  # seconds


def megabytes(process: int | str = "self", field: str = "VmRSS") -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return round(int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024 / 1e6, 1)


def one(options: Options, pairs: list[Pair], folder: Path) -> Figures:
    """Each stage is done for all the clients. Its RAM is counted from before they were opened."""
    start_tensorflow(own_process=True, for_clients=True)
    numbers, clients, figures = range(options.clients or 10), {}, {}

    def start(number: int) -> None:
        clients[number] = Translator.load(options.model, folder / str(number))
        clients[number].translate([pairs[number].source])

    def stage(name: str, work: Callable[[int], object]) -> None:
        taken = median(milliseconds(partial(work, number)) for number in numbers)
        return_freed_memory()
        held = (megabytes() - before) / len(numbers)
        figures[name] = {"ms": round(taken), "holds_mb": round(held, 1)}

    with Translator.load(options.model, folder / "first") as first:
        for pair in pairs[: len(numbers)]:  # so that what TensorFlow keeps for each shape is there
            first.translate([pair.source])
            first.learn(*pair)
        return_freed_memory()
        figures["first_client_mb"] = before = megabytes()
        stage("open_and_translate", start)
        stage("first_edit", lambda number: clients[number].learn(*pairs[number]))
        stage("close", lambda number: clients.pop(number).close())
        stage("open_again_and_translate", start)
        for client in clients.values():
            client.close()
    return figures


def beside(options: Options, pairs: list[Pair], folder: Path) -> Figures:
    """Each call is timed alone, and beside its own and another client's batch, in turns."""
    start_tensorflow(own_process=True, for_clients=True)
    text, size = " ".join(pair.source for pair in pairs), options.characters
    batch = [text[at * size : (at + 1) * size] for at in range(options.segments)]
    times = defaultdict(list)

    def translate_until(stop: Stop, translator: Translator) -> None:
        with stop, suppress(Stopped):
            while True:
                translator.search(batch)

    def time_calls(setting: str, chosen: list[Pair], edited: list[Pair]) -> None:
        for asked, pair in zip(chosen, edited, strict=True):
            time.sleep(0.3 * random.random())  # to meet the batch at any stage
            times["translate", setting].append(milliseconds(partial(ours.search, [asked.source])))
            times["edit", setting].append(milliseconds(partial(ours.learn, *pair)))

    with (
        Translator.load(options.model, folder / "ours") as ours,
        Translator.load(options.model, folder / "theirs") as theirs,
        ThreadPoolExecutor(options.batches) as threads,
    ):
        for at in range(0, 10 * options.rounds, 10):
            calls = pairs[at : at + 5], pairs[at + 5 : at + 10]
            time_calls("warming", *calls)
            time_calls("alone", *calls)
            for setting, translator in {"own_batch": ours, "anothers_batch": theirs}.items():
                stop = Stop()
                work = partial(translate_until, stop, translator)
                running = [threads.submit(work) for _ in range(options.batches)]
                time_calls(setting, *calls)
                stop.request()
                for each in running:
                    each.result()

    def ratios(name: str, setting: str) -> dict[str, float]:
        each = [a / b for a, b in zip(times[name, setting], times[name, "alone"], strict=True)]
        return {"median_ratio": round(median(each), 1), "worst_ratio": round(max(each), 1)}

    return {
        name: {"alone_ms": round(median(times[name, "alone"]))}
        | {setting: ratios(name, setting) for setting in ("own_batch", "anothers_batch")}
        for name in ("edit", "translate")
    }


class Client:
    """One memory of a server, and what it should hold.

    All clients edit the same sources, and each ends its translations with its own number.
    """

    def __init__(self, address: str, options: Options, pairs: list[Pair]) -> None:
        self.address, self._languages = address, options.languages
        self.memory = self._call("POST", "/memories", name="a client")["id"]
        self._random = random.Random(self.memory)
        self._unseen = self._random.sample(pairs, len(pairs))
        self.held: dict[str, str] = {}  # translations by source
        self.faults: Counter[str] = Counter()
        self.times: defaultdict[str, list[float]] = defaultdict(list)
        self._ids: list[tuple[str, str]] = []  # of the edits, each with its source

    def do(self, action: str) -> None:
        try:
            self.times[action].append(milliseconds(getattr(self, f"_{action}")))
        except (HTTPException, httpx2.HTTPError, OSError) as error:
            self.faults[f"{action}: {error!r}"] += 1

    def check(self, state_dir: Path, asked: int | None) -> int:
        """The journal has each edit once and no other, and the model gives them back.

        It is asked for all, or for `asked` of them, spread from the last to the first.
        """
        with read_journal(state_dir / MEMORIES / str(self.memory)) as journal:
            found = Counter((entry.source, entry.target) for entry in journal.entries())
        wanted = Counter(self.held.items())
        self.faults += Counter(lost=(wanted - found).total(), extra=(found - wanted).total())
        sources = list(self.held)[:: -max(len(self.held) // asked, 1) if asked else -1][:asked]
        for at in range(0, len(sources), CHECKED):
            self._expect(sources[at : at + CHECKED])
        return len(sources)

    def _translate(self) -> None:
        self._expect([self._random.choice([*self.held][-5:] + [self._unseen[-1].source] * 5)])

    def _complete(self) -> None:
        source, target = self._unseen[-1]
        self._suggest([source], prefix=target[: self._random.randrange(len(target))])

    def _edit(self) -> None:
        pair, id = self._next(), f"edit-{len(self._unseen)}"
        with self._connection() as connection:
            teach(connection, self._languages, pair, id, self.memory)
        self.held[pair.source] = pair.target
        self._ids.append((id, pair.source))

    def _undo(self) -> None:
        if self._ids:
            id, source = self._ids.pop(-self._random.randint(1, min(len(self._ids), 5)))
            self._call("POST", "/editor/undo", memory=str(self.memory), id=id)
            target = self.held.pop(source)
            (found,) = self._suggest([source])
            self.faults += Counter(offered_after_undo=found == {"text": target, "match": 1})

    def _import(self) -> None:
        pairs = [self._next() for _ in range(IMPORTED)]
        lines = "\n".join(json.dumps(pair._asdict()) for pair in pairs)
        reply = httpx2.post(
            f"http://{self.address}/memories/{self.memory}/content",
            headers={"MMT-ApiKey": KEY},
            files={"tmx": ("pairs.jsonl", lines.encode())},
            timeout=PATIENCE,
            trust_env=False,
        )
        job = reply.raise_for_status().json()["data"]
        while job["progress"] < 1:
            time.sleep(0.1)
            job = self._call("GET", f"/import-jobs/{job['id']}")
        self.held |= dict(pairs)

    def _next(self) -> Pair:
        source, target = self._unseen.pop()
        return Pair(source, f"{target} ({self.memory})")

    def _expect(self, sources: list[str]) -> None:
        """A source is an exact match if this client has edited it, and only then."""
        for source, found in zip(sources, self._suggest(sources), strict=True):
            exact = found["text"] if found["match"] == 1 else None
            self.faults += Counter(wrong_translation=exact != self.held.get(source))

    def _suggest(self, sources: list[str], prefix: str = "") -> list[dict[str, Any]]:
        fields = {"memory": str(self.memory), "sources": sources, "prefix": prefix}
        found = self._call("POST", "/editor/suggestions", **fields)
        return [{"text": each["text"], "match": each["match"]} for each in found]

    def _call(self, method: str, path: str, **fields: Any) -> Any:
        with self._connection() as connection:
            return call(connection, method, path, **fields)

    def _connection(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection(self.address, timeout=PATIENCE))


@contextmanager
def watching(process: int, figures: Figures) -> Iterator[None]:
    """Notes the process's RAM each minute, and its peak."""
    ended, samples = threading.Event(), figures.setdefault("mb_each_minute", [])

    def watch() -> None:
        while True:
            samples.append(round(megabytes(process)))
            print(f"Minute {len(samples) - 1}: {samples[-1]} MB", file=sys.stderr, flush=True)
            if ended.wait(60):
                return

    with ThreadPoolExecutor(1) as threads, ExitStack() as stack:
        stack.callback(ended.set)
        threads.submit(watch)
        yield
    figures["peak_mb"] = round(megabytes(process, "VmHWM"))


def through_serve(
    options: Options, pairs: list[Pair], folder: Path, count: int, work: Callable[..., None]
) -> Figures:
    """`work` is given the clients. Then the server is killed, and a new one is asked."""
    first, second = {}, {}
    start = partial(serving, options.model, folder, *options.serve_flag)
    with start() as (address, process), watching(process, first):
        clients = [Client(address, options, pairs) for _ in range(count)]
        work(clients)
    faults = sum((client.faults for client in clients), Counter())
    print(f"Checking after a restart. So far: {first}, {faults}", file=sys.stderr, flush=True)
    with start() as (address, process), watching(process, second):
        for client in clients:
            client.address = address
        asked = sum(client.check(folder, options.asked) for client in clients)
    times = {name: [t for client in clients for t in client.times[name]] for name in MIX}
    return {
        "edits_looked_up": sum(len(client.held) for client in clients),
        "edits_translated": asked,
        "faults": sum((client.faults for client in clients), Counter()),
        **first,
        "peak_mb_after_restart": second["peak_mb"],
    } | {name: summary(taken) for name, taken in times.items() if taken}


def many(options: Options, pairs: list[Pair], folder: Path) -> Figures:
    def work(clients: list[Client]) -> None:
        with ThreadPoolExecutor(4) as threads:
            for done in range(1, options.edits + 1):
                list(threads.map(lambda client: client.do("edit"), clients))
                if done % 10 == 0:
                    print(f"{done} edits each", file=sys.stderr, flush=True)

    return through_serve(options, pairs, folder, options.clients or 100, work)


def load(options: Options, pairs: list[Pair], folder: Path) -> Figures:
    def act(client: Client, end: float) -> None:
        chance = random.Random(client.memory)
        while time.monotonic() < end:
            time.sleep(chance.uniform(0, 2 * options.pause))
            client.do(*chance.choices(list(MIX), list(MIX.values())))

    def work(clients: list[Client]) -> None:
        with ThreadPoolExecutor(len(clients)) as threads:
            list(threads.map(partial(act, end=time.monotonic() + 60 * options.minutes), clients))

    return through_serve(options, pairs, folder, options.clients or 20, work)


def short_pairs(pairs: list[Pair]) -> list[Pair]:
    """Of words alone, so that no source matches another with only its numbers or tags changed."""
    plain = (pair for pair in pairs if re.fullmatch(r"[A-Za-z ,]+\.?", pair.source))
    by_source = {p.source.lower(): p for p in plain if len(p.source) in SHORT}
    return list(by_source.values())


def main() -> None:
    runs = {"one": one, "beside": beside, "many": many, "load": load}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", choices=runs)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True, help="its short pairs are the edits")
    parser.add_argument("--clients", type=int, help="one: 10; many: 100; load: 20")
    parser.add_argument("--segments", type=int, default=32, help="beside: in the batch")
    parser.add_argument("--characters", type=int, default=2000, help="beside: in each segment")
    parser.add_argument("--batches", type=int, default=1, help="beside: at the same time")
    parser.add_argument("--rounds", type=int, default=4, help="beside: of five calls of each kind")
    parser.add_argument("--edits", type=int, default=200, help="many: for each client")
    parser.add_argument("--minutes", type=float, default=30, help="load")
    parser.add_argument("--pause", type=float, default=5, help="load: mean seconds between calls")
    parser.add_argument("--asked", type=int, help="edits a client translates at the end; else all")
    parser.add_argument("--serve_flag", action="append", default=[], help="given to `serve`")
    options = parser.parse_args()
    options.languages = Export.find(options.model).languages
    pairs = short_pairs(read_pairs(options.data, options.languages))
    with tempfile.TemporaryDirectory() as scratch:
        figures = runs[options.run](options, pairs, Path(scratch))
    print(json.dumps(figures))
    sys.exit(bool(figures.get("faults")))


if __name__ == "__main__":
    main()
