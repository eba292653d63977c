"""One training step on every replica of a tf.distribute strategy."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import tensorflow as tf

from seq2seq_online.config.settings import TrainingSettings
from seq2seq_online.graph import Nest
from seq2seq_online.models import Seq2Seq
from seq2seq_online.models.layers import Dropout
from seq2seq_online.models.products import products_in
from seq2seq_online.training.batches import Batch
from seq2seq_online.training.optimizers import OPTIMIZERS, relative

_IDS = tf.TensorSpec([None, None], tf.int32)


class TrainingStep:
    """Make it, like its model, in the strategy's scope."""

    def __init__(
        self, model: Seq2Seq, settings: TrainingSettings, strategy: tf.distribute.Strategy
    ) -> None:
        self._model, self._settings, self._strategy = model, settings, strategy
        self._optimizer = OPTIMIZERS[settings.optimizer]
        if settings.relative_steps:
            self._optimizer = relative(self._optimizer, settings.xla)
        tables = (model.source_embedding.table.path, model.target_embedding.table.path)
        frozen = tables if settings.freeze_embeddings else ()
        self._learnable = model.learnable_variables()
        self.weights = {name: w for name, w in self._learnable.items() if name not in frozen}
        self._spread = getattr(model.settings, "model_parallel", False)
        self.slots = {
            name: [self._zeros_like(weight) for _ in range(self._optimizer.slots)]
            for name, weight in self.weights.items()
        }
        # Traced once for all shapes; XLA then compiles it for each, but only for one device.
        self._gradients = tf.function(
            self._loss_and_gradients, jit_compile=settings.xla and not self._spread, autograph=False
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
        sentences = tf.math.count_nonzero(target[:, 0], dtype=tf.float32)
        divisor = tokens if self._settings.loss_per == "token" else sentences
        weights = [tf.convert_to_tensor(weight) for weight in self._learnable.values()]
        shares = replicas * self._settings.accumulation

        def of_share(share: tf.Tensor) -> list[tf.Tensor]:
            seed = tf.stack([self._settings.seed, step * shares + tf.cast(share, tf.int64)])
            loss, gradients = self._gradients(
                weights, source[share::shares], target[share::shares], divisor, seed
            )
            # An embedding's rows are spread over its table only now that XLA has freed its scratch.
            return [loss] + [
                tf.math.unsorted_segment_sum(*parts, weight.shape[0]) if parts[1:] else parts[0]
                for parts, weight in zip(gradients, self.weights.values(), strict=True)
            ]

        sums = of_share(replica)
        for earlier in range(1, self._settings.accumulation):
            with tf.control_dependencies(sums):  # one share in RAM at a time
                more = of_share(replica + earlier * replicas)
            sums = list(map(tf.add, sums, more))
        loss, *gradients = context.all_reduce("SUM", sums) if replicas > 1 else sums

        norm = tf.linalg.global_norm(gradients)
        clip_norm, count = self._settings.clip_norm, tf.cast(step + 1, tf.float32)
        scale = tf.minimum(1.0, clip_norm / norm)
        for (name, weight), gradient in zip(self.weights.items(), gradients, strict=True):
            with self._beside(weight):
                clipped = gradient * scale if clip_norm else gradient
                self._optimizer.apply(weight, self.slots[name], clipped, rate, count)
        return tf.where(tf.math.is_finite(norm), loss * (divisor / tokens), np.nan)

    def _loss_and_gradients(
        self,
        weights: Sequence[tf.Tensor],
        source: tf.Tensor,
        target: tf.Tensor,
        divisor: tf.Tensor,
        seed: tf.Tensor,
    ) -> Nest:
        dropout = Dropout(self._settings.dropout, seed)
        with products_in(tf.bfloat16 if self._settings.mixed_precision else tf.float32):
            with self._model.using(weights), tf.GradientTape() as tape:
                tape.watch(weights)
                losses = self._model.token_losses(
                    source, target, dropout, self._settings.label_smoothing
                )
                loss = tf.reduce_sum(losses) / divisor
            gradients = self._model.compact(tape.gradient(loss, weights))
        named = dict(zip(self._learnable, gradients, strict=True))
        return loss, [named[name] for name in self.weights]  # the others are never computed

    def _zeros_like(self, weight: tf.Variable) -> tf.Variable:
        with self._beside(weight):
            return tf.Variable(tf.zeros(weight.shape), trainable=False)

    def _beside(self, weight: tf.Variable) -> AbstractContextManager[None]:
        return tf.device(weight.device) if self._spread else nullcontext()
