"""What the chief says on standard error: a bar on a terminal, or a line now and then in a log."""

import sys
import time
from collections.abc import Mapping

from tqdm import tqdm

_LINE_EVERY = 30  # seconds


class Progress:
    def __init__(self, step: int, total: int, is_chief: bool) -> None:
        self._first, self._total, self._is_chief = step, total, is_chief
        hidden = None if is_chief else True  # None: shown only on a terminal
        self._bar = tqdm(total=total, initial=step, unit="step", disable=hidden)
        self._started = self._said = time.monotonic()

    def advance(self, step: int, status: str) -> None:
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update()
        now = time.monotonic()
        if self._bar.disable and now >= self._said + _LINE_EVERY:
            left = (now - self._started) * (self._total - step) / (step - self._first)
            self.say(
                f"step {step:,} of {self._total:,}: {status}, {tqdm.format_interval(left)} left"
            )

    def say(self, message: str) -> None:
        if self._is_chief:
            tqdm.write(message, file=sys.stderr)
            self._said = time.monotonic()

    def say_scores(self, moment: str, scores: Mapping[str, float]) -> None:
        figures = (f"{name} {_figure(value)}" for name, value in scores.items())
        self.say(f"{moment}: {', '.join(figures)}")

    def close(self) -> None:
        self._bar.close()


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
