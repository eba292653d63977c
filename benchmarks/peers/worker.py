"""One side of a comparison, in a process that stays alive and is told what to time.

Both ends are here. They use the standard library alone, since each peer has its own virtualenv.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_QUIET_SECONDS = 0.01


class Timing(NamedTuple):
    """The times are means over the calls."""

    seconds: float
    cpu_seconds: float
    results: list[Any]


class Worker:
    """Starts `script`, whose `serve` makes the object called `kind` from `arguments`."""

    def __init__(
        self,
        python: str | Path,
        script: Path,
        kind: str,
        *arguments: Any,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._name = f"{kind} of {script.name}"
        self._process = subprocess.Popen(
            [python, script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, **(environment or {})},
        )
        self._ask(kind, arguments)

    def time(self, method: str, calls: Iterable[Sequence[Any]]) -> Timing:
        """Calls one of the object's methods with each of the argument lists in `calls`."""
        return Timing(*self._ask(method, list(calls)))

    def call(self, method: str, *arguments: Any) -> Any:
        return self.time(method, [arguments]).results[0]

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _ask(self, *request: Any) -> Any:
        with suppress(BrokenPipeError):
            print(json.dumps(request, default=str), file=self._process.stdin, flush=True)
        if not (reply := self._process.stdout.readline()):
            sys.exit(f"{self._name} ended with status {self._process.wait()}.")
        return json.loads(reply)


def serve(*kinds: Any) -> None:
    """Answers a `Worker` until it hangs up."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what libraries print must not pass for a reply

    def reply(answer: Any) -> None:
        _wait_until_quiet()
        print(json.dumps(answer, default=str), file=replies, flush=True)

    kind, arguments = json.loads(input())
    side = {each.__name__: each for each in kinds}[kind](*arguments)
    reply(None)
    for method, calls in map(json.loads, sys.stdin):
        start, cpu_start = time.perf_counter(), time.process_time()
        results = [getattr(side, method)(*arguments) for arguments in calls]
        spent = time.perf_counter() - start, time.process_time() - cpu_start
        reply([*(seconds / len(calls) for seconds in spent), results])


def _wait_until_quiet() -> None:
    """Idle threads spin for a while, which would take the processor from the next side's turn."""
    for _ in range(100):
        start = time.process_time()
        time.sleep(_QUIET_SECONDS)
        if time.process_time() - start < _QUIET_SECONDS / 10:
            return
