"""Checks that several devices learn what one does, and measures how much faster they are.

    python benchmarks/devices.py [--config=attention_small] [--steps=20] [--set=KEY=VALUE]...

It takes every local GPU, or else two logical CPU devices, which show parity but no speed-up.
Parity is after three SGD steps on one global batch, without dropout; speed is with the recipe's
batch on each device. The last line of standard output is one JSON object, and the exit status is
1 if a weight differs by more than 1e-5.
"""

import argparse
import json
import sys
import time
from dataclasses import replace

import numpy as np

from seq2seq_online.config.settings import Recipe, load_recipe
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.startup import start_tensorflow

start_tensorflow(own_process=True)

import keras  # noqa: E402
import tensorflow as tf  # noqa: E402

from seq2seq_online.models import build_network  # noqa: E402
from seq2seq_online.text.subwords import END, FIRST_SUBWORD  # noqa: E402
from seq2seq_online.training.batches import Batch  # noqa: E402
from seq2seq_online.training.devices import choose_strategy  # noqa: E402
from seq2seq_online.training.step import TrainingStep  # noqa: E402

LENGTH, TOLERANCE = 25, 1e-5


def random_batch(recipe: Recipe, rows: int) -> Batch:
    ids = np.random.default_rng(0).integers(
        FIRST_SUBWORD, min(recipe.vocabulary.sizes), (2, rows, LENGTH), np.int32
    )
    ids[:, :, -1] = END
    return Batch(*ids)


def stepper(recipe: Recipe, strategy: tf.distribute.Strategy, **training: object) -> TrainingStep:
    keras.utils.set_random_seed(0)
    with strategy.scope():
        model = build_network(recipe.model, *recipe.vocabulary.sizes)
        return TrainingStep(model, replace(recipe.training, **training), strategy)


def learnt(recipe: Recipe, strategy: tf.distribute.Strategy, batch: Batch) -> np.ndarray:
    take_step = stepper(recipe, strategy, optimizer="sgd", dropout=0.0, mixed_precision=False)
    for step in range(3):
        take_step(batch, 0.1, step)
    return np.concatenate([weight.numpy().ravel() for weight in take_step.weights.values()])


def tokens_per_s(recipe: Recipe, strategy: tf.distribute.Strategy, steps: int) -> int:
    settings = recipe.training
    rows = min(settings.batch_size, settings.batch_tokens // LENGTH or settings.batch_size)
    rows = -(-rows // settings.accumulation) * settings.accumulation
    batch = random_batch(recipe, rows * strategy.num_replicas_in_sync)
    take_step = stepper(recipe, strategy)
    take_step(batch, 1e-4, 0)  # traces and compiles
    start = time.perf_counter()
    for step in range(steps):
        take_step(batch, 1e-4, step + 1)
    return round(steps * batch.target_tokens / (time.perf_counter() - start))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--config", default="attention_small")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    recipe = load_recipe(arguments.config, parse_overrides(arguments.set))
    if not tf.config.list_physical_devices("GPU"):
        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(
            tf.config.list_physical_devices("CPU")[0], halves
        )
    one, several = choose_strategy("one"), choose_strategy("mirrored")
    replicas = several.num_replicas_in_sync
    speeds = [tokens_per_s(recipe, strategy, arguments.steps) for strategy in (one, several)]

    tf.config.experimental.enable_tensor_float_32_execution(False)  # it keeps 10 bits of a factor
    shares = replicas * recipe.training.accumulation
    batch = random_batch(recipe, 4 * shares - 1).filled_to(4 * shares)
    difference = float(abs(learnt(recipe, one, batch) - learnt(recipe, several, batch)).max())
    figures = {
        "devices": several.extended.worker_devices,
        "largest_difference": difference,
        "tokens_per_s": {"one": speeds[0], "all": speeds[1]},
        "speed_up": round(speeds[1] / speeds[0], 2),
    }
    print(json.dumps(figures))
    sys.exit(not difference <= TOLERANCE)


if __name__ == "__main__":
    main()
