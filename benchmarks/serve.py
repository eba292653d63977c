"""Times `serve` on loopback: under a team's load, or against direct calls. See docs/server.md.

Prints one JSON object. A load run exits with status 1 after any error or lost edit.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

import numpy as np

from seq2seq_online import Translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.corpus import Pair, read_pairs
from seq2seq_online.runtime.state.folder import read_journal
from seq2seq_online.startup import start_tensorflow

REFRESHED = 6  # segments below the confirmed one, as in one of the page's batches
KEY = "benchmark"


@contextmanager
def serving(model: Path, state_dir: Path, *flags: str) -> Iterator[tuple[str, int]]:
    """Gives HOST:PORT and the process's id. Ends with SIGKILL, so only what is on disk counts."""
    (key := state_dir / "key").write_text(KEY)
    command = [sys.executable, "-m", "seq2seq_online", "serve", "--port=0", f"--model={model}"]
    command += [f"--state_dir={state_dir}", f"--api_key_file={key}", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (found := re.search(r"http://([\d.:]+)", process.stdout.readline())):
                sys.exit("The server did not start.")
            yield found[1], process.pid
        finally:
            process.kill()


def call(connection: HTTPConnection, method: str, path: str, **fields: Any) -> Any:
    headers = {"MMT-ApiKey": KEY, "Content-Type": "application/json"}
    connection.request(method, path, json.dumps(fields).encode(), headers)
    reply = json.load(connection.getresponse())
    if "error" in reply:
        raise HTTPException(reply["error"]["message"])
    return reply["data"]


def teach(
    connection: HTTPConnection, languages: Sequence[str], pair: Pair, id: str, memory: int = 1
) -> None:
    unit = {"sentence": pair.source, "translation": pair.target, "tuid": id}
    unit |= {"source": languages[0], "target": languages[1]}
    call(connection, "POST", f"/memories/{memory}/content", **unit)


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def summary(times: Sequence[float]) -> dict[str, float]:
    p50, p95 = np.percentile(times, [50, 95]).round(1).tolist()
    return {"calls": len(times), "p50_ms": p50, "p95_ms": p95}


def load(options: argparse.Namespace, pairs: list[Pair], state_dir: Path) -> dict[str, Any]:
    times, errors, acknowledged = defaultdict(list), [], []

    def post_edit(connection: HTTPConnection, at: int, id: str) -> None:
        pair, *below = (pairs[(at + step) % len(pairs)] for step in range(1 + REFRESHED))
        ask = partial(call, connection, "POST", "/editor/suggestions")
        times["suggest"].append(milliseconds(partial(ask, sources=[pair.source])))
        times["refresh"].append(milliseconds(partial(ask, sources=[p.source for p in below])))
        for third in 1, 2:
            time.sleep(options.typing_seconds * random.random())
            typed = pair.target[: len(pair.target) * third // 3]
            times["complete"].append(
                milliseconds(partial(ask, sources=[pair.source], prefix=typed))
            )
        times["learn"].append(milliseconds(partial(teach, connection, options.languages, pair, id)))
        acknowledged.append((id, *pair))

    def translator(number: int) -> None:
        at = number * len(pairs) // options.translators
        with closing(HTTPConnection(address, timeout=60)) as connection:
            while time.monotonic() < end:
                try:
                    post_edit(connection, at, f"{number}:{at}")
                except (HTTPException, OSError) as error:
                    errors.append(repr(error))
                    connection.close()
                at += 1

    with serving(options.model, state_dir) as (address, _):
        end = time.monotonic() + options.seconds
        with ThreadPoolExecutor(options.translators) as team:
            list(team.map(translator, range(options.translators)))
    with read_journal(state_dir) as journal:
        kept = Counter((entry.id, entry.source, entry.target) for entry in journal.entries())
    return {
        "edits": len(acknowledged),
        "lost": sum(not kept[edit] for edit in acknowledged),
        "learnt_twice": sum(count > 1 for count in kept.values()),
        "errors": Counter(errors),
    } | {name: summary(taken) for name, taken in times.items()}


def overhead(options: argparse.Namespace, pairs: list[Pair], state_dir: Path) -> dict[str, Any]:
    """Both models learn the same edits, so each pair of calls does the same work."""
    start_tensorflow(own_process=True)
    times = defaultdict(list)
    with (
        Translator.load(options.model, state_dir / "direct") as direct,
        serving(options.model, state_dir) as (address, _),
        closing(HTTPConnection(address, timeout=60)) as connection,
    ):
        direct.warm_up()
        ask = partial(call, connection, "POST", "/translate", target=options.languages[1])
        for number, pair in enumerate(pairs[: options.segments]):
            for name, works in {
                "translate": (partial(direct.search, [pair.source]), partial(ask, q=pair.source)),
                "learn": (
                    partial(direct.learn, *pair, str(number)),
                    partial(teach, connection, options.languages, pair, str(number)),
                ),
            }.items():
                turns = (0, 1) if number % 2 else (1, 0)
                taken = {side: milliseconds(works[side]) for side in turns}
                times[name].append((taken[0], taken[1], taken[1] - taken[0]))
    columns = ("direct_ms", "http_ms", "added_ms")
    return {
        name: dict(zip(columns, np.median(rows, axis=0).round(2).tolist(), strict=True))
        for name, rows in times.items()
    }


def main() -> None:
    runs = {"load": load, "overhead": overhead}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True, help="the pairs to post-edit")
    parser.add_argument("--translators", type=int, default=8, help="load")
    parser.add_argument("--seconds", type=float, default=120, help="load")
    parser.add_argument("--typing_seconds", type=float, default=3, help="load: a segment's mean")
    parser.add_argument("--segments", type=int, default=200, help="overhead")
    options = parser.parse_args()
    options.languages = Export.find(options.model).languages
    pairs = read_pairs(options.data, options.languages)
    with tempfile.TemporaryDirectory() as scratch:
        figures = runs[options.run](options, pairs, Path(scratch))
    print(json.dumps(figures))
    sys.exit(any(figures.get(fault) for fault in ("errors", "lost", "learnt_twice")))


if __name__ == "__main__":
    main()
