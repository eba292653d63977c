"""How time and RAM grow with the job, and how soon the command line answers.

The last line of standard output is one JSON object.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import stages
from stages import rounded
from workload import LENGTH, SIZES, Sentences, vocabulary

from seq2seq_online.files import read_lines

COMMAND = [sys.executable, "-m", "seq2seq_online"]


def run(*command: str, status: int = 0) -> dict[str, float]:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        process.stdout.readline()
        first_line = time.perf_counter() - start
        process.stdout.read()
        _, outcome, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(outcome) != status:
        raise RuntimeError(f"{command} did not exit with status {status}")
    seconds = time.perf_counter() - start
    return {"first_line_s": first_line, "total_s": seconds, "peak_rss_mb": usage.ru_maxrss // 1024}


def median(figure: str, *command: str, status: int = 0) -> float:
    return statistics.median(run(*command, status=status)[figure] for _ in range(3))


def by_sentence_length(folder: Path, length: int) -> dict[str, float]:
    settings = {"learning_rate": 0.001, "clip_norm": 0}
    with closing(stages.start(stages.Exporting, folder, settings)) as exporting:
        exporting.call("recurrent", "small", length, {"learner": "sgd"})
    sentences = Sentences(vocabulary(SIZES["small"]))
    pairs = [sentences.draw(2, length) for _ in range(17)]
    with closing(stages.start(stages.Translating, folder, length)) as model:

        def milliseconds(method: str, calls: list) -> float:
            times = [model.time(method, [call]).seconds for call in calls]
            return 1000 * statistics.median(times[2:])  # the first two warm it up

        return {
            "beam5_ms": milliseconds("translate", [[[source]] for source, _ in pairs]),
            "update_sgd_ms": milliseconds("learn", pairs),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an export without XLA")
    parser.add_argument("text", type=Path, help="a file in its source language")
    arguments = parser.parse_args()
    model, lines = arguments.model, list(read_lines(arguments.text))
    with tempfile.TemporaryDirectory() as scratch:

        def translating(chosen: list[str]) -> list[str]:
            path = Path(scratch, "input.txt")
            path.write_text("".join(line + "\n" for line in chosen), encoding="utf-8")
            return [*COMMAND, "translate", f"--model={model}", f"--input={path}"]

        figures = {
            "help_s": median("total_s", *COMMAND, "--help"),
            "mistake_s": median("total_s", *COMMAND, "translate", "--model=nowhere", status=2),
            "import_s": median("first_line_s", sys.executable, "-uc", "import tensorflow; print()"),
            "first_line_s": median("first_line_s", *translating(lines[:1])),
            **{f"{len(lines) * n}_lines": run(*translating(lines * n)) for n in (1, 10)},
            **{
                f"{n}_subwords": by_sentence_length(Path(scratch), n) for n in (LENGTH, 10 * LENGTH)
            },
        }
    print(json.dumps(rounded(figures)))


if __name__ == "__main__":
    main()
