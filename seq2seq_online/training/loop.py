"""The training loop: from pairs of text to checkpoints in a run folder."""

import itertools
import json
import math
import sys
import time
import zlib
from collections.abc import Sequence

import keras
import tensorflow as tf
from tqdm import tqdm

from seq2seq_online.config.settings import DecodingSettings
from seq2seq_online.corpus import Pair
from seq2seq_online.decoding.decoder import Decoder
from seq2seq_online.errors import ConfigError, TrainingError
from seq2seq_online.metrics import bleu_tokenizer
from seq2seq_online.models import Seq2Seq, build_network
from seq2seq_online.runs.history import History, Scores
from seq2seq_online.runs.run import Run
from seq2seq_online.training.checkpoints import Checkpoints, diverged
from seq2seq_online.training.curves import EventLog, draw_curves
from seq2seq_online.training.dev_scores import DevScorer
from seq2seq_online.training.devices import Team, choose_strategy, describe_devices
from seq2seq_online.training.optimizers import learning_rate
from seq2seq_online.training.preparation import prepare
from seq2seq_online.training.step import TrainingStep

_LOGGED_EVERY = 50  # steps
_DRAWN_EVERY = 30  # seconds: a small corpus takes less time to pass over than the curves to draw


def train(
    run: Run,
    pairs: Sequence[Pair],
    dev: Sequence[Pair] = (),
    strategy: tf.distribute.Strategy | None = None,
    max_minutes: float | None = None,
) -> bool:
    """Trains, or resumes from the newest checkpoint. Returns whether the run has ended."""
    deadline = math.inf if max_minutes is None else time.monotonic() + 60 * max_minutes
    strategy = strategy or choose_strategy("one" if run.recipe.is_model_parallel else "auto")
    if run.recipe.is_model_parallel:
        if strategy.num_replicas_in_sync > 1:
            raise ConfigError("model.model_parallel uses the devices itself. Pass --strategy=one.")
        strategy = tf.distribute.get_strategy()  # the one that leaves variables where they are put
    team = Team(strategy)
    with team.explaining_failures():
        return _Trainer(run, pairs, dev, strategy, team).train_until(deadline)


class _Trainer:
    def __init__(
        self,
        run: Run,
        pairs: Sequence[Pair],
        dev: Sequence[Pair],
        strategy: tf.distribute.Strategy,
        team: Team,
    ) -> None:
        self._run, self._team = run, team
        self._settings = settings = run.recipe.training
        codec, self._batcher, dev, summary = prepare(
            run, pairs, dev, self._team, strategy.num_replicas_in_sync
        )
        self._total = math.ceil(self._batcher.steps_per_pass * settings.passes)

        keras.utils.set_random_seed(settings.seed)
        with strategy.scope():
            model = build_network(run.recipe.model, codec.source.size, codec.target.size)
            self._take_step = TrainingStep(model, settings, strategy)
        self._checkpoints = Checkpoints(
            run, self._take_step.weights, self._take_step.slots, self._team.is_chief
        )
        self._step = self._checkpoints.restore()
        if self._team.chiefs(self._step) != self._step:
            raise TrainingError(f"{run.folder} differs from the chief's. Share it among workers.")
        self._history = History(run.scores, self._step)
        decoder = Decoder(model, codec, DecodingSettings())
        language = run.languages[1]
        self._score_dev = DevScorer(decoder, dev, settings.dev_segments, language) if dev else dict
        self._dev_set = {"dev_set": _dev_set_id(dev, language)} if dev else {}
        self._log = EventLog(run.logs) if self._team.is_chief else None
        self._say(f"Training on {describe_devices(strategy)}")
        self._say(f"{summary}, {_size(model, run)}, from step {self._step:,} of {self._total:,}")

    def train_until(self, deadline: float) -> bool:
        ended = self._step >= self._total or self._history.has_stalled(self._settings.patience)
        hidden = None if self._team.is_chief else True  # None: shown only on a terminal
        drawn = time.monotonic()
        with tqdm(total=self._total, initial=self._step, unit="step", disable=hidden) as bar:
            while not ended:
                number = self._step // self._batcher.steps_per_pass + 1
                scores = self._take_pass(number, deadline, bar)
                if scores is None:
                    break
                ended = self._close_pass(number, scores)
                if time.monotonic() > drawn + _DRAWN_EVERY:
                    self._draw()
                    drawn = time.monotonic()
                if self._is_past(deadline):
                    break
        self._draw()
        return ended

    def _take_pass(self, number: int, deadline: float, bar: tqdm) -> Scores | None:
        """What is left of the pass. Returns None if the deadline came first."""
        first = (number - 1) * self._batcher.steps_per_pass
        batches = self._batcher.batches(number - 1)
        started, loss_sum, tokens = time.monotonic(), 0.0, 0
        for batch in itertools.islice(batches, self._step - first, self._total - first):
            if tokens and self._is_past(deadline):
                self._checkpoints.save(self._step)
                return None
            if tokens and self._step % self._settings.checkpoint_steps == 0:
                self._checkpoints.save(self._step)
            rate = learning_rate(self._settings, self._step, self._total)
            loss = self._take_step(batch, rate, self._step)
            self._step += 1
            if not math.isfinite(loss):
                raise diverged(self._step)
            loss_sum += loss * batch.target_tokens
            tokens += batch.target_tokens
            speed = tokens / (time.monotonic() - started)
            status = f"pass {number}, loss {loss_sum / tokens:.2f}, {speed:,.0f} tokens/s"
            bar.set_postfix_str(status, refresh=False)
            bar.update()
            if self._log and self._step % _LOGGED_EVERY == 0:
                self._log.add(self._step, {"batch_loss": loss, "learning_rate": rate})
        return {"tokens_per_s": speed, "train_loss": loss_sum / tokens}

    def _close_pass(self, number: int, scores: Scores) -> bool:
        """Returns whether the run has ended. The checkpoint comes last, and makes it all count."""
        settings, checkpoints, history = self._settings, self._checkpoints, self._history
        last, stalled = math.ceil(settings.passes), False
        if self._log:
            checkpoints.check_finite(self._step)
            if number > last - settings.average_passes:
                checkpoints.add_to_average()
            if self._step == self._total:
                checkpoints.adopt_average()
            scores |= self._score_dev()
            history.passes.append({"pass": number, "step": self._step, **scores, **self._dev_set})
            figures = ", ".join(f"{name} {_figure(value)}" for name, value in scores.items())
            self._say(f"pass {number} of {last}: {figures}")
            best = history.best()
            if best is history.passes[-1]:
                checkpoints.save_best(self._step)
            stalled = self._step < self._total and history.has_stalled(settings.patience)
            if best and stalled:
                checkpoints.adopt_best()
                self._say(f"No longer improving. The model is that of pass {best['pass']}.")
            history.write()
            self._log.add(self._step, scores)
            checkpoints.save(self._step)
        return bool(self._team.chiefs(stalled)) or self._step == self._total

    def _draw(self) -> None:
        if self._team.is_chief and self._history.passes:
            draw_curves(self._history.passes, self._run.curves)

    def _is_past(self, deadline: float) -> bool:
        return bool(self._team.chiefs(time.monotonic() > deadline))

    def _say(self, message: str) -> None:
        if self._team.is_chief:
            tqdm.write(message, file=sys.stderr)


def _dev_set_id(dev: Sequence[Pair], language: str) -> int:
    """Scores can be compared only if they are of the same text, cut into words the same way."""
    cut = bleu_tokenizer(language).removeprefix("13a")  # stored ids without a tokenizer mean 13a
    return zlib.crc32((json.dumps(list(dev)) + cut).encode())


def _size(model: Seq2Seq, run: Run) -> str:
    count, full = model.count_params(), model.count_params_with(*run.recipe.vocabulary.sizes)
    return f"{count:,} parameters" + (f" ({full:,} at full vocabulary)" if full > count else "")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
