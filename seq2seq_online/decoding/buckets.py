"""Runs short single sentences through XLA, which compiles a program for each shape it meets."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from seq2seq_online.models.fast_path import Nest

# Loops stop at the true length, so padding is cheap and two sizes are enough. Longer sentences,
# batches, prefixes and other beam sizes run on the plain graph, which never pauses to compile.
BUCKETS = (24, 64)


def bucketed(
    compiled: Callable[..., Nest],
    plain: Callable[[], Nest],
    sequences: Sequence[tf.Tensor],
    eligible: tf.Tensor | bool = True,
) -> Nest:
    """`compiled(*sequences)` with ids [1, L] padded to one bucket, or else `plain()`."""
    lengths = [tf.shape(ids)[1] for ids in sequences]
    longest = tf.reduce_max(lengths)

    def run_compiled() -> Nest:
        bucket = tf.reduce_min(tf.where(longest <= tf.constant(BUCKETS), BUCKETS, BUCKETS[-1]))
        padded = [
            tf.pad(ids, [[0, 0], [0, bucket - length]])
            for ids, length in zip(sequences, lengths, strict=True)
        ]
        return compiled(*(tf.reshape(ids, [1, -1]) for ids in padded))

    return tf.cond((longest <= BUCKETS[-1]) & eligible, run_compiled, plain)
