"""The tf.distribute strategies, and how their workers agree."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import tensorflow as tf

from seq2seq_online.config.validation import check_names
from seq2seq_online.errors import ConfigError, TrainingError
from seq2seq_online.models.recurrent.placement import local_devices
from seq2seq_online.training.cluster import STRATEGIES, find_place


@functools.cache  # two MirroredStrategies in a process would reuse each other's collective keys
def choose_strategy(name: str) -> tf.distribute.Strategy:
    """`auto` joins the workers of TF_CONFIG, or else mirrors the model over several GPUs.

    Workers must be joined before TensorFlow has run anything.
    """
    check_names([name], STRATEGIES, "strategy")
    if find_place(name).in_cluster:
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except tf.errors.OpError as error:
            raise TrainingError(
                f"The workers could not be joined ({_cause(error)}). Check that the addresses in "
                "TF_CONFIG are right and free, then start all workers again."
            ) from error
    gpus = tf.config.list_logical_devices("GPU")
    if name == "mirrored" or (name == "auto" and len(gpus) > 1):
        return tf.distribute.MirroredStrategy(local_devices())
    return tf.distribute.OneDeviceStrategy("/GPU:0" if gpus else "/CPU:0")


def check_strategy(strategy: object) -> None:
    """Each replica updates its own copy of the weights, so others would apply a step twice."""
    kinds = tf.distribute
    copying = kinds.OneDeviceStrategy, kinds.MirroredStrategy, kinds.MultiWorkerMirroredStrategy
    is_default = not kinds.has_strategy() and strategy is kinds.get_strategy()
    if not (is_default or isinstance(strategy, copying)):
        raise ConfigError(
            f"strategy must be a OneDeviceStrategy, a MirroredStrategy, a "
            f"MultiWorkerMirroredStrategy or one of {', '.join(STRATEGIES)}, "
            f"not {type(strategy).__name__}."
        )


def describe_devices(strategy: tf.distribute.Strategy) -> str:
    """Such as `GPU:0, GPU:1`, or `the CPU`."""
    if isinstance(strategy, tf.distribute.OneDeviceStrategy | tf.distribute.MirroredStrategy):
        devices = strategy.extended.worker_devices
    else:  # a layer a device, or one of several workers
        devices = local_devices()
    names = [device.rpartition("/")[2].removeprefix("device:") for device in devices]
    local = "the CPU" if names == ["CPU:0"] else ", ".join(names)
    others = strategy.num_replicas_in_sync - len(names)
    return local + (f", and {others} more on other workers" if others > 0 else "")


class Team:
    """The processes that train one model. Only their chief writes, and it decides for all."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self._strategy = strategy
        self.is_cluster = isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
        self.is_chief = not self.is_cluster or strategy.extended.should_checkpoint
        self._sum = tf.function(self._sum_over_replicas, autograph=False)

    def chiefs(self, number: int = 0) -> int:
        """The chief's `number`, from 0 up. Each worker waits here for all the others."""
        return self._sum_over_workers(number if self.is_chief else 0)

    def any(self, is_so: bool) -> bool:
        """Whether it is so for any worker. This waits for all too."""
        return self._sum_over_workers(int(is_so)) > 0

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        """Names the two ways in which devices fail a sound run."""
        try:
            yield
        except tf.errors.ResourceExhaustedError as error:
            raise TrainingError(
                "A device ran out of memory. Raise training.accumulation and resume, or lower "
                "training.batch_size in a new --run_dir."
            ) from error
        except tf.errors.OpError as error:
            if not self.is_cluster:
                raise
            raise TrainingError(
                f"A worker has stopped or cannot be reached ({_cause(error)}). "
                "Start all workers again, and they resume from the newest checkpoint."
            ) from error

    def _sum_over_workers(self, number: int) -> int:
        if not self.is_cluster:
            return number
        with self.explaining_failures():
            total = int(self._sum(tf.constant(number, tf.int64)))
        return -(-total // len(self._strategy.extended.worker_devices))

    def _sum_over_replicas(self, value: tf.Tensor) -> tf.Tensor:
        return self._strategy.reduce("SUM", self._strategy.run(tf.identity, (value,)), axis=None)


def _cause(error: tf.errors.OpError) -> str:
    """The first line that is not part of the graph's stack trace."""
    lines = error.message.splitlines()
    told = (line for line in lines if not line.startswith((" ", "Graph execution", "Detected at")))
    return next(filter(None, told), type(error).__name__).rstrip(".")
