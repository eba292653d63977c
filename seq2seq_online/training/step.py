"""One training step on every replica of a tf.distribute strategy."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from seq2seq_online.config import TrainingSettings
from seq2seq_online.models import Seq2Seq
from seq2seq_online.models.fast_path import Nest
from seq2seq_online.models.layers import Dropout
from seq2seq_online.training.batches import Batch
from seq2seq_online.training.optimizers import OPTIMIZERS

_IDS = tf.TensorSpec([None, None], tf.int32)


class TrainingStep:
    """Make it, like its model, in the strategy's scope."""

    def __init__(
        self, model: Seq2Seq, settings: TrainingSettings, strategy: tf.distribute.Strategy
    ) -> None:
        self._model, self._settings, self._strategy = model, settings, strategy
        self._optimizer = OPTIMIZERS[settings.optimizer]
        self.weights = model.named_variables()
        self.slots = {
            name: [_zeros_like(weight) for _ in range(self._optimizer.slots)]
            for name, weight in self.weights.items()
        }
        # Traced once for all shapes; XLA then compiles it for each.
        self._gradients = tf.function(
            self._loss_and_gradients, jit_compile=settings.xla, autograph=False
        )
        scalars = [tf.TensorSpec([], tf.float32), tf.TensorSpec([], tf.int64)]
        self._run = tf.function(
            self._on_all_replicas, input_signature=[_IDS, _IDS, *scalars], autograph=False
        )

    def __call__(self, batch: Batch, rate: float, step: int) -> float:
        """Learns from one global batch. Returns its loss per token, or NaN if it diverged."""
        return float(self._run(*batch, np.float32(rate), np.int64(step)))

    def _on_all_replicas(self, *arguments: tf.Tensor) -> tf.Tensor:
        losses = self._strategy.run(self._on_one_replica, arguments)
        return self._strategy.experimental_local_results(losses)[0]

    def _on_one_replica(
        self, source: tf.Tensor, target: tf.Tensor, rate: tf.Tensor, step: tf.Tensor
    ) -> tf.Tensor:
        context = tf.distribute.get_replica_context()
        replica, replicas = context.replica_id_in_sync_group, context.num_replicas_in_sync
        tokens = tf.math.count_nonzero(target, dtype=tf.float32)
        seed = tf.stack([self._settings.seed, step * replicas + tf.cast(replica, tf.int64)])
        weights = [tf.convert_to_tensor(weight) for weight in self.weights.values()]
        loss, gradients = self._gradients(
            weights, source[replica::replicas], target[replica::replicas], tokens, seed
        )
        # An embedding's rows are spread over its table only now that XLA has freed its scratch.
        dense = [
            tf.math.unsorted_segment_sum(*parts, weight.shape[0]) if len(parts) > 1 else parts[0]
            for parts, weight in zip(gradients, weights, strict=True)
        ]
        loss, *gradients = context.all_reduce("SUM", [loss, *dense])

        norm = tf.linalg.global_norm(gradients)
        if self._settings.clip_norm:
            scale = tf.minimum(1.0, self._settings.clip_norm / norm)
            gradients = [gradient * scale for gradient in gradients]
        count = tf.cast(step + 1, tf.float32)
        for (name, weight), gradient in zip(self.weights.items(), gradients, strict=True):
            self._optimizer.apply(weight, self.slots[name], gradient, rate, count)
        return tf.where(tf.math.is_finite(norm), loss, np.nan)

    def _loss_and_gradients(
        self,
        weights: Sequence[tf.Tensor],
        source: tf.Tensor,
        target: tf.Tensor,
        tokens: tf.Tensor,
        seed: tf.Tensor,
    ) -> Nest:
        dropout = Dropout(self._settings.dropout, seed)
        with self._model.using(weights), tf.GradientTape() as tape:
            tape.watch(weights)
            losses = self._model.token_losses(
                source, target, dropout, self._settings.label_smoothing
            )
            loss = tf.reduce_sum(losses) / tokens
        return loss, self._model.compact(tape.gradient(loss, weights))


def _zeros_like(weight: tf.Variable) -> tf.Variable:
    return tf.Variable(tf.zeros(weight.shape), trainable=False)
