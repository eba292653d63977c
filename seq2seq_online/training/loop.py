"""The training loop: from pairs of text to checkpoints in a run folder."""

import functools
import itertools
import json
import math
import sys
import time
from collections.abc import Sequence

import keras
import tensorflow as tf
from tqdm import tqdm

from seq2seq_online.config import DecodingSettings
from seq2seq_online.corpus import Pair, write_atomically
from seq2seq_online.decoding.decoder import Decoder
from seq2seq_online.models import build_model
from seq2seq_online.text.subwords import learn_subwords
from seq2seq_online.training.batches import Batcher
from seq2seq_online.training.checkpoints import Checkpoints, diverged, load_codec
from seq2seq_online.training.dev_scores import DevScorer
from seq2seq_online.training.examples import encode_pairs, masked_sentences
from seq2seq_online.training.optimizers import learning_rate
from seq2seq_online.training.run import Run
from seq2seq_online.training.step import TrainingStep


@functools.cache  # two MirroredStrategies in a process would reuse each other's collective keys
def choose_strategy(name: str) -> tf.distribute.Strategy:
    """`auto` mirrors the model over the GPUs if there are several."""
    gpus = tf.config.list_logical_devices("GPU")
    if name == "mirrored" or (name == "auto" and len(gpus) > 1):
        return tf.distribute.MirroredStrategy(gpus or tf.config.list_logical_devices("CPU"))
    return tf.distribute.OneDeviceStrategy("/GPU:0" if gpus else "/CPU:0")


def train(
    run: Run,
    pairs: Sequence[Pair],
    dev: Sequence[Pair] = (),
    strategy: tf.distribute.Strategy | None = None,
    max_minutes: float | None = None,
) -> bool:
    """Trains, or resumes from the newest checkpoint. Returns whether the last pass has ended."""
    deadline = math.inf if max_minutes is None else time.monotonic() + 60 * max_minutes
    settings, strategy = run.recipe.training, strategy or choose_strategy("auto")
    pairs = masked_sentences(pairs, run.recipe)
    if not run.has_checkpoint():
        _learn_vocabularies(run, pairs)
    codec = load_codec(run)
    examples = encode_pairs(pairs, codec.source, codec.target, settings.max_tokens)
    batcher = Batcher(examples, settings, strategy.num_replicas_in_sync)
    total = batcher.steps_per_pass * settings.passes

    keras.utils.set_random_seed(settings.seed)
    with strategy.scope():
        model = build_model(run.recipe.model, codec.source.size, codec.target.size)
        take_step = TrainingStep(model, settings, strategy)
    checkpoints = Checkpoints(run, take_step.weights, take_step.slots)
    step = checkpoints.restore()
    decoder = Decoder(model, codec, DecodingSettings())
    score_dev = DevScorer(decoder, dev, settings.dev_segments) if dev else dict
    _say(
        f"{len(examples.source):,} pairs ({len(pairs) - len(examples.source):,} left out as too "
        f"long), {model.count_params():,} parameters, from step {step:,} of {total:,}"
    )

    with tqdm(total=total, initial=step, unit="step", disable=None) as bar:  # only on a terminal
        while step < total:
            finished_passes, taken = divmod(step, batcher.steps_per_pass)
            number, started, loss_sum, tokens = finished_passes + 1, time.monotonic(), 0.0, 0
            for batch in itertools.islice(batcher.batches(finished_passes), taken, None):
                if tokens and time.monotonic() > deadline:
                    checkpoints.save(step)
                    return False
                if tokens and step % settings.checkpoint_steps == 0:
                    checkpoints.save(step)
                loss = take_step(batch, learning_rate(settings, step, total), step)
                step += 1
                if not math.isfinite(loss):
                    raise diverged(step)
                loss_sum += loss * batch.target_tokens
                tokens += batch.target_tokens
                speed = tokens / (time.monotonic() - started)
                status = f"pass {number}, loss {loss_sum / tokens:.2f}, {speed:,.0f} tokens/s"
                bar.set_postfix_str(status, refresh=False)
                bar.update()

            if number > settings.passes - settings.average_passes:
                checkpoints.add_to_average()
            if number == settings.passes:
                checkpoints.adopt_average()
            checkpoints.save(step)
            scores = {"tokens_per_s": speed, "train_loss": loss_sum / tokens, **score_dev()}
            _record(run, number, step, scores)
            if time.monotonic() > deadline:
                break
    return step == total


def _learn_vocabularies(run: Run, pairs: Sequence[Pair]) -> None:
    for path in dict.fromkeys(run.vocabularies):
        sides = [side for side in (0, 1) if run.vocabularies[side] == path]
        texts = (pair[side] for pair in pairs for side in sides)
        with write_atomically(path) as file:
            file.write(learn_subwords(texts, run.recipe.vocabulary.size))


def _record(run: Run, number: int, step: int, scores: dict[str, float]) -> None:
    with run.scores.open("a", encoding="utf-8") as file:
        print(json.dumps({"pass": number, "step": step, **scores}), file=file)
    figures = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
    _say(f"pass {number} of {run.recipe.training.passes}: {figures}")


def _say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
