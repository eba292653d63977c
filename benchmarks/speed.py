"""Times updates, search and training on the peers' work. docs/speed.md has the method.

Tables go to standard error. The last line of standard output is one JSON object.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import stages
from limits import limits
from workload import SIZES, Size

from seq2seq_online import __version__

MEASURES = (
    "update_sgd_ms",
    "update_adagrad_ms",
    "beam5_ms",
    "batch32_sentences_per_s",
    "train_tokens_per_s",
)
PEERS = ("opennmt_tf", "marian")
PEER_RUNNER = Path(__file__).resolve().parents[2] / "shared/peers/run"

Figures = dict[str, Any]


@contextmanager
def ours(architecture: str, size: Size, xla: bool) -> Iterator[Callable[[], Figures]]:
    """Exports a model once, to be timed as often as wanted."""

    def measure() -> Figures:
        print(f"Timing the {architecture} model", file=sys.stderr)
        figures, peak = stages.apart(stages.all_five, Path(scratch), architecture, size)
        return exported | figures | {"peak_rss_mb": peak}

    with tempfile.TemporaryDirectory() as scratch:
        exported, _ = stages.apart(stages.export, Path(scratch), architecture, size, xla)
        yield measure


def best(rounds: Sequence[Figures]) -> Figures:
    """Each measure's best round, since a shared machine's noise only ever slows one down."""
    choices = {key: min if key.endswith("_ms") else max for key in (*MEASURES, "peak_rss_mb")}
    measured = {key: choose for key, choose in choices.items() if key in rounds[0]}
    return rounds[0] | {key: choose(r[key] for r in rounds) for key, choose in measured.items()}


def peer(name: str, size: str) -> Figures:
    command = [str(PEER_RUNNER), name, "--size", size]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(printed.splitlines()[-1])


def times_better(figures: Figures, other: Figures, measure: str) -> float:
    ratio = figures[measure] / other[measure]
    return 1 / ratio if measure.endswith("_ms") else ratio


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    return round(value, 2) if isinstance(value, float) else value


def print_table(columns: dict[str, Figures]) -> None:
    print(f"{'':24}", *(f"{name:>14}" for name in columns), file=sys.stderr)
    for row in (*MEASURES, "parameters", "peak_rss_mb"):
        cells = (f"{rounded(column.get(row, '')):>14}" for column in columns.values())
        print(f"{row:24}", *cells, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="small")
    parser.add_argument("--xla", action="store_true", help="time an --xla export")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="default: both")
    parser.add_argument("--lstm", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3)
    arguments = parser.parse_args()
    size = SIZES[arguments.size]

    # The faster peer and ours take turns. The other peer and the LSTM run once, afterwards.
    names = arguments.peers if PEER_RUNNER.exists() else []
    with ours("attention", size, arguments.xla) as measure:
        rounds = [
            ({name: peer(name, arguments.size) for name in names[:1]}, measure())
            for _ in range(arguments.rounds)
        ]
    peers = {name: best([theirs[name] for theirs, _ in rounds]) for name in names[:1]}
    figures = best([own for _, own in rounds])
    if abs(figures["parameters"] / size.peer_parameters - 1) > 0.1:
        raise RuntimeError("the model's size is not within 10% of the peer's")
    limit, _ = stages.apart(limits, size)
    peers |= {name: peer(name, arguments.size) for name in names[1:]}

    extras = {}
    if arguments.lstm:
        with ours("lstm", size, arguments.xla) as measure:
            extras["lstm"] = measure()
    extras["limit"] = limit
    extras["share_of_limit"] = {key: times_better(figures, limit, key) for key in MEASURES}
    if peers:
        extras["times_better"] = {
            key: min(times_better(figures, other, key) for other in peers.values())
            for key in MEASURES
        }
    print_table({"ours": figures, **peers, **extras})
    about = {
        "peer": f"seq2seq-online {__version__}",
        "tensorflow": version("tensorflow"),
        "onednn": os.environ.get("TF_ENABLE_ONEDNN_OPTS", "1") == "1",
        "size": arguments.size,
        "xla": arguments.xla,
        "rounds": arguments.rounds,
    }
    print(json.dumps(rounded(about | figures | extras | {"peers": peers})))


if __name__ == "__main__":
    main()
