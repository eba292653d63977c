"""Model parallelism: parts of one model on different devices, forwards and backwards."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import tensorflow as tf
from tensorflow.python.eager import record


def local_devices() -> list[str]:
    """The GPUs, or else the logical CPUs."""
    found = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return [device.name for device in found]


class Placement:
    """Deals numbered parts out to `devices` in turn. With none, it leaves all to TensorFlow."""

    def __init__(self, devices: Sequence[str] = ()) -> None:
        self._devices = list(devices)

    def on(self, part: int) -> AbstractContextManager[None]:
        if not self._devices:
            return nullcontext()
        return tf.device(self._devices[part % len(self._devices)])

    def run(
        self, part: int, function: Callable[[], Sequence[tf.Tensor]], reads: Sequence[tf.Tensor]
    ) -> Sequence[tf.Tensor]:
        """`function`, which depends only on `reads`. A plain tape would not place its gradient."""
        if not self._devices:
            return function()
        reads = list({id(tensor): tensor for tensor in reads}.values())
        with self.on(part):
            inputs = list(map(tf.convert_to_tensor, reads))  # some may be variables
            with tf.GradientTape() as tape:
                tape.watch(reads)
                results = list(function())
            with record.stop_recording():  # so that an outer tape's only way back is `backward`
                outputs = list(map(tf.identity, results))

        def backward(*upstream: tf.Tensor) -> list[tf.Tensor]:
            with self.on(part):
                return tape.gradient(results, reads, list(upstream), unconnected_gradients="zero")

        record.record_operation("Placed", outputs, inputs, backward)
        return outputs
