"""The training loop: from pairs of text to checkpoints in a run folder."""

import itertools
import math
import signal
import time
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import keras
import tensorflow as tf

from seq2seq_online.config.settings import DecodingSettings
from seq2seq_online.corpus import Pair
from seq2seq_online.decoding.decoder import Decoder
from seq2seq_online.errors import ConfigError, TrainingError
from seq2seq_online.keras_model import TranslationModel
from seq2seq_online.models import Seq2Seq
from seq2seq_online.runs.history import History, Scores
from seq2seq_online.runs.run import Run
from seq2seq_online.training.callbacks import Callbacks
from seq2seq_online.training.checkpoints import Checkpoints, PassLoss, diverged
from seq2seq_online.training.curves import EventLog, draw_curves
from seq2seq_online.training.dev_scores import DevScorer, dev_set_id
from seq2seq_online.training.devices import Team, choose_strategy, describe_devices
from seq2seq_online.training.interruption import Interruption
from seq2seq_online.training.optimizers import learning_rate
from seq2seq_online.training.preparation import prepare
from seq2seq_online.training.progress import Progress
from seq2seq_online.training.step import TrainingStep

_LOGGED_EVERY = 50  # steps
_DRAWN_EVERY = 30  # seconds: a small corpus takes less time to pass over than the curves to draw


class Outcome(NamedTuple):
    model: TranslationModel  # with the weights of the run's newest checkpoint
    ended: bool  # or else it was stopped, and can be resumed


def train(
    run: Run,
    pairs: Sequence[Pair],
    dev: Sequence[Pair] = (),
    strategy: tf.distribute.Strategy | None = None,
    max_minutes: float | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> Outcome:
    """Trains, or resumes from the newest checkpoint."""
    deadline = math.inf if max_minutes is None else time.monotonic() + 60 * max_minutes
    strategy = strategy or choose_strategy("one" if run.recipe.is_model_parallel else "auto")
    if run.recipe.is_model_parallel:
        if strategy.num_replicas_in_sync > 1:
            raise ConfigError("model.model_parallel uses the devices itself. Pass --strategy=one.")
        strategy = tf.distribute.get_strategy()  # the one that leaves variables where they are put
    team = Team(strategy)
    with team.explaining_failures():
        return _Trainer(run, pairs, dev, strategy, team, callbacks, deadline).train()


class _Trainer:
    def __init__(
        self,
        run: Run,
        pairs: Sequence[Pair],
        dev: Sequence[Pair],
        strategy: tf.distribute.Strategy,
        team: Team,
        callbacks: Sequence[keras.callbacks.Callback],
        deadline: float,
    ) -> None:
        self._run, self._team, self._deadline = run, team, deadline
        self._settings = settings = run.recipe.training
        self._batcher, dev, summary = prepare(run, pairs, dev, team, strategy.num_replicas_in_sync)
        self._per_pass, self._last_pass = self._batcher.steps_per_pass, math.ceil(settings.passes)
        self._total = math.ceil(self._per_pass * settings.passes)

        keras.utils.set_random_seed(settings.seed)
        with strategy.scope():
            self._model = model = TranslationModel.for_run(run)
            self._take_step = TrainingStep(model.network, settings, strategy)
        self._checkpoints = Checkpoints(
            run, model.network.named_variables(), self._take_step.slots, team.is_chief
        )
        self._step, self._loss = self._checkpoints.restore()
        if team.chiefs(self._step) != self._step:
            raise TrainingError(f"{run.folder} differs from the chief's. Share it among workers.")
        self._checkpoints.limit_average(self._step // self._per_pass - self._unaveraged_passes)
        self._history = History(run.scores, self._step if run.has_checkpoint() else -1)

        decoder = Decoder(model.network, model.codec, DecodingSettings(), languages=run.languages)
        language = run.languages[1]
        self._score_dev = DevScorer(decoder, dev, settings.dev_segments, language) if dev else dict
        self._dev_set = {"dev_set": dev_set_id(dev, language)} if dev else {}
        self._log = EventLog(run.logs) if team.is_chief else None
        callbacks = callbacks if team.is_chief else ()
        self._callbacks = Callbacks(callbacks, model, self._last_pass, self._per_pass)
        self._interruption = Interruption()
        self._opening = (
            f"Training on {describe_devices(strategy)}\n"
            f"{summary}, {_size(model.network, run)}, from step {self._step:,} of {self._total:,}"
        )

    def train(self) -> Outcome:
        self._progress = Progress(self._step, self._total, self._team.is_chief)
        with self._interruption, closing(self._progress):
            self._progress.say(self._opening)
            ended = self._step >= self._total or self._has_stalled()
            if ended:
                self._progress.say("The run has ended. To go on, raise training.passes.")
            else:
                ended = self._take_passes()
                self._say_outcome(ended)
            self._draw()
            # The chief has now saved. Only it averages weights, or goes back to earlier ones.
            if self._team.any(bool(self._interruption.received)):
                self._interruption.received = self._interruption.received or signal.SIGTERM
        if not self._team.is_chief:
            self._checkpoints.restore()
        self._model.origin = self._run.origin()
        return Outcome(self._model, ended)

    def _take_passes(self) -> bool:
        """Returns whether the run has ended. A checkpoint comes last, and makes it all count."""
        if (self._run.init_from or self._run.imported_from) and self._step == 0:
            self._score_between_passes("the start")
        self._callbacks.begin()
        ended, drawn = False, time.monotonic()
        while scores := self._take_pass(number := self._step // self._per_pass + 1):
            ended = self._close_pass(number, scores)
            if ended or self._must_stop():
                break
            self._save()
            if time.monotonic() > drawn + _DRAWN_EVERY:
                self._draw()
                drawn = time.monotonic()
        kept = self._callbacks.end(self._step)
        if kept != self._step:
            self._history.note_going_back(self._step, self._step / self._per_pass, kept)
        self._save()
        return ended

    def _take_pass(self, number: int) -> Scores | None:
        """What is left of the pass. Returns None if it had to stop first."""
        settings, first, resumed_at = self._settings, (number - 1) * self._per_pass, self._step
        if self._step == first:
            self._loss = PassLoss()
        self._callbacks.begin_pass(number)
        batches = self._batcher.batches(number - 1)
        started, tokens = time.monotonic(), 0
        for batch in itertools.islice(batches, self._step - first, self._total - first):
            index = self._step - first
            if self._step > resumed_at:
                is_scored = index % settings.dev_steps == 0
                if is_scored:
                    self._score_between_passes(f"step {self._step:,} of {self._total:,}")
                if self._must_stop():
                    return None
                if is_scored or self._step % settings.checkpoint_steps == 0:
                    self._save()
            self._callbacks.begin_step(index)
            rate = learning_rate(settings, self._step, self._total)
            loss = self._take_step(batch, rate, self._step)
            self._step += 1
            if not math.isfinite(loss):
                raise diverged(self._step)
            self._loss = self._loss.plus(loss, batch.target_tokens)
            tokens += batch.target_tokens
            speed = tokens / (time.monotonic() - started)
            status = f"pass {number}, loss {self._loss.mean:.2f}, {speed:,.0f} tokens/s"
            self._progress.advance(self._step, status)
            if self._log and self._step % _LOGGED_EVERY == 0:
                self._log.add(self._step, {"batch_loss": loss, "learning_rate": rate})
            self._callbacks.end_step(index, self._loss.mean)
        return {"tokens_per_s": speed, "train_loss": self._loss.mean}

    def _close_pass(self, number: int, scores: Scores) -> bool:
        """Returns whether the run has ended."""
        checkpoints, stalled = self._checkpoints, False
        if self._team.is_chief:
            checkpoints.check_finite(self._step)
            if number > self._unaveraged_passes:
                checkpoints.add_to_average()
            if self._step == self._total:
                checkpoints.adopt_average()
            scores |= self._score_dev()
            self._record(number, f"pass {number} of {self._last_pass}", scores)
            self._callbacks.end_pass(number, self._step, scores)
            stalled = self._step < self._total and self._has_stalled()
            if stalled and (best := self._history.best()):
                checkpoints.adopt_best()
                self._progress.say(f"No longer improving. The model is that of {_moment(best)}.")
        return self._team.any(stalled) or self._step == self._total

    def _score_between_passes(self, moment: str) -> None:
        if self._team.is_chief and self._dev_set:
            self._checkpoints.check_finite(self._step)
            self._record(self._step / self._per_pass, moment, self._score_dev())

    def _record(self, passes: float, moment: str, scores: Scores) -> None:
        history = self._history
        history.passes.append({"pass": passes, "step": self._step, **scores, **self._dev_set})
        self._progress.say_scores(moment, scores)
        if history.best() is history.passes[-1]:
            self._checkpoints.save_best(self._step)
        history.write()
        if self._log:
            self._log.add(self._step, scores)

    def _say_outcome(self, ended: bool) -> None:
        best = self._history.best()
        if best and best["step"] == 0 and self._run.origin()["step"] != 0:
            self._progress.say(
                f"Nothing has beaten the start's dev BLEU of {best['dev_bleu']:.4g}. "
                "`export --best` takes the start's weights."
            )
        if not ended:
            cause = "by a callback" if self._callbacks.ask_to_stop else "at --max_minutes"
            if self._interruption.received:
                cause = f"by {signal.Signals(self._interruption.received).name}"
            elif not self._callbacks.ask_to_stop and time.monotonic() <= self._deadline:
                cause = "by another worker"
            self._progress.say(
                f"Stopped {cause}, and saved step {self._step:,} of {self._total:,}. "
                f"Export the run, or resume it: {self._run.how_to_resume()}"
            )

    @property
    def _unaveraged_passes(self) -> int:
        return self._last_pass - self._settings.average_passes

    def _has_stalled(self) -> bool:
        return self._history.has_stalled(self._settings.patience, self._run.patience_from)

    def _must_stop(self) -> bool:
        is_late = self._team.is_chief and time.monotonic() > self._deadline
        is_asked = self._callbacks.ask_to_stop or bool(self._interruption.received)
        return self._team.any(is_late or is_asked)

    def _save(self) -> None:
        self._checkpoints.save(self._step, self._loss)

    def _draw(self) -> None:
        if self._team.is_chief and self._history.passes:
            draw_curves(self._history.passes, self._run.curves)


def _moment(scores: Scores) -> str:
    if scores["step"] == 0:
        return "the start"
    return f"pass {scores['pass']}" if "train_loss" in scores else f"step {scores['step']:,}"


def _size(model: Seq2Seq, run: Run) -> str:
    count, full = model.count_params(), model.count_params_with(*run.recipe.vocabulary.sizes)
    is_short = full > count and not run.pretrained
    return f"{count:,} parameters" + (f" ({full:,} at full vocabulary)" if is_short else "")
