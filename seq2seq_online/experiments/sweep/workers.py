"""Runs cells, in this process or in several. Each process holds one model at a time."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from functools import partial
from multiprocessing.connection import Connection

from tqdm import tqdm

from seq2seq_online.artifact.folder import Export
from seq2seq_online.errors import Error
from seq2seq_online.experiments.simulate import Simulation, post_edit, rehearse, translated
from seq2seq_online.experiments.sweep.cells import Cell, Verdict, verdict
from seq2seq_online.experiments.sweep.grid import Limits
from seq2seq_online.runtime.translator import Translator

Opener = Callable[[Export], Translator]
# Gives each cell's result as it ends. Without limits, no cell is stopped early.
RunCells = Callable[[Sequence[Cell], Limits | None], Iterator[tuple[Cell, Simulation]]]


class _Worker:
    def __init__(self, opener: Opener, shows_progress: bool) -> None:
        self._open = opener
        self._hide = None if shows_progress else True  # with None, tqdm shows only on a terminal
        self._export: Export | None = None

    def run(self, cell: Cell, limits: Limits | None) -> Simulation:
        translator, pairs = self._untaught(cell.document.export), cell.document.pairs
        translator.learner, language = cell.learner, cell.document.export.languages[1]
        if not cell.learner:
            static = translated(translator, pairs)
            return Simulation(pairs, None, static, static, language=language)
        rehearse(translator)
        result = Simulation(pairs, cell.learner, list(cell.static), language=language)
        steps = post_edit(translator, result)
        for _ in tqdm(steps, total=len(pairs), unit="segment", leave=False, disable=self._hide):
            if limits and verdict(result, limits) != Verdict.OK:
                break
        return result

    def close(self) -> None:
        if self._export:
            self._export = None
            self._translator.close()

    def _untaught(self, export: Export) -> Translator:
        if export == self._export:
            self._translator.reset()
        else:
            self.close()
            self._translator: Translator = self._open(export)
            self._export = export
        return self._translator


@contextmanager
def workers(jobs: int, opener: Opener) -> Iterator[RunCells]:
    """No process is started, and no model loaded, until a cell needs it."""
    if jobs == 1:
        with closing(_Worker(opener, shows_progress=True)) as worker:
            yield lambda cells, limits: ((cell, worker.run(cell, limits)) for cell in cells)
        return
    context = multiprocessing.get_context("spawn")  # TensorFlow does not survive a fork
    lifeline, held = context.Pipe(duplex=False)
    with ProcessPoolExecutor(jobs, context, _start, (opener, jobs, lifeline)) as pool, held:
        try:
            yield partial(_run_in_pool, pool)
        except BrokenProcessPool:
            raise Error(
                "a worker process died, perhaps for want of RAM. Run again with fewer --jobs: "
                "the finished cells are kept."
            ) from None
        pool.shutdown()


def _run_in_pool(
    pool: ProcessPoolExecutor, cells: Sequence[Cell], limits: Limits | None
) -> Iterator[tuple[Cell, Simulation]]:
    # The longest go first, so that no process waits long for another at the end.
    ordered = sorted(cells, key=lambda cell: -cell.identity["settings"].get("iterations", 1))
    futures = {pool.submit(_run, cell, limits): cell for cell in ordered}
    return ((futures[future], future.result()) for future in as_completed(futures))


_worker: _Worker  # of this process, in a pool


def _start(opener: Opener, jobs: int, lifeline: Connection) -> None:
    def end_with_the_sweep() -> None:
        lifeline.poll(None)  # returns when the sweep lets go of the pipe, or is killed
        os._exit(1)

    global _worker
    _worker = _Worker(opener, shows_progress=False)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_the_sweep, daemon=True).start()
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(max(1, (os.cpu_count() or 1) // jobs)))


def _run(cell: Cell, limits: Limits | None) -> Simulation:
    return _worker.run(cell, limits)
