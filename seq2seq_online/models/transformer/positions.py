"""The two ways in which a Transformer is told the order of its tokens."""

import numpy as np
import tensorflow as tf

from seq2seq_online.config.settings import TransformerSettings
from seq2seq_online.models.layers import Part


def sines(settings: TransformerSettings, positions: tf.Tensor) -> tf.Tensor:
    """[L] -> [L, E], to be added to the embeddings: all the sines, and then the cosines."""
    half = settings.embedding // 2
    steps = half - 1 if settings.positions == "marian_sines" else half
    frequencies = (10000.0 ** (-np.arange(half) / steps)).astype(np.float32)
    angles = tf.cast(positions, tf.float32)[:, None] * frequencies
    return tf.concat([tf.sin(angles), tf.cos(angles)], axis=1)


class Distances(Part):
    """T5's learnt bias on attention, by how far a key is from its query (Raffel et al., 2020).

    Near distances have a bucket each, and far ones share buckets that widen logarithmically. An
    encoder gives half of its buckets to each direction.
    """

    def __init__(self, settings: TransformerSettings, both_ways: bool, name: str) -> None:
        super().__init__(name=name)
        self.table = self.add_weight(
            (settings.relative_buckets, settings.heads), "random_normal", name="table"
        )
        self._reach = reach = settings.relative_reach
        ahead = np.arange(-reach, reach + 1)
        count = settings.relative_buckets // (2 if both_ways else 1)
        distance, exact = np.abs(ahead) if both_ways else np.maximum(-ahead, 0), count // 2
        # In float32, as T5 has it: some distances lie right on the edge between two buckets.
        ratio = np.log(np.maximum(distance, 1).astype(np.float32) / np.float32(exact))
        far = ratio / np.float32(np.log(max(reach / exact, 2))) * np.float32(count - exact)
        buckets = np.where(distance < exact, distance, np.minimum(exact + far, count - 1))
        self._buckets = buckets.astype(np.int32) + count * (both_ways & (ahead > 0))

    def by_offset(self) -> tf.Tensor:
        """[H · (2·reach + 1)], for `biases`."""
        rows = tf.gather(tf.convert_to_tensor(self.table.value), self._buckets)
        return tf.reshape(tf.transpose(rows), [-1])

    def biases(self, by_offset: tf.Tensor, ahead: tf.Tensor) -> tf.Tensor:
        """[B, H, Q, K], for how far each key is `ahead` of each query, [B, 1, Q, K]."""
        middles = self._reach + len(self._buckets) * np.arange(self.table.shape[1], dtype=np.int32)
        near = tf.clip_by_value(ahead, -self._reach, self._reach)
        return tf.gather(by_offset, near + middles[:, None, None])
