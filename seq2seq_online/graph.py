"""What all code that builds a graph shares: nests, shapes, and buckets for XLA."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

Nest = Any  # tensors in tuples, to any depth

# XLA compiles a program for each shape that it meets, so a sentence is padded to one of these.
# Loops stop at the true length, so padding is cheap and two sizes are enough. Longer sentences,
# batches, prefixes and other beam sizes run on the plain graph, which never pauses to compile.
BUCKETS = (24, 64)


def as_one_operation(function: Callable[..., Nest], *specs: Nest) -> Callable[..., Nest]:
    """`function`, traced and stored once, and never inlined.

    A host optimises it when it is first run, so only those who use it wait for that.
    """
    return tf.function(
        function,
        input_signature=specs,
        autograph=False,
        experimental_attributes={"_noinline": True},
    )


def once_done(operations: Nest, result: tf.Tensor) -> tf.Tensor:
    """`result`, for which a caller has to wait until `operations` have run."""
    with tf.control_dependencies(tf.nest.flatten(operations)):
        return tf.identity(result)


def in_batches(
    batch_from: Callable[[tf.Tensor], Sequence[tf.Tensor]], rows: tf.Tensor, *dtypes: tf.DType
) -> list[tf.Tensor]:
    """A column [rows] of each of `dtypes`, worked out one batch at a time to spare RAM.

    `batch_from` is given the first row that is left, and returns the columns of one or more rows.
    """

    def extend(*done: tf.Tensor) -> list[tf.Tensor]:
        more = batch_from(tf.size(done[0]))
        return [tf.concat(parts, 0) for parts in zip(done, more, strict=True)]

    return tf.while_loop(
        lambda *done: tf.size(done[0]) < rows,
        extend,
        [tf.zeros([0], dtype) for dtype in dtypes],
        shape_invariants=[tf.TensorShape([None])] * len(dtypes),
        parallel_iterations=1,
    )


def dimensions(x: tf.Tensor) -> list[Any]:
    """The shape, with plain numbers where they are known, which keeps shape sums off the graph."""
    if x.shape.is_fully_defined():
        return x.shape.as_list()
    dynamic = tf.unstack(tf.shape(x))
    return [dynamic[axis] if size is None else size for axis, size in enumerate(x.shape)]


def under_xla() -> bool:
    """Whether the function being traced will be compiled."""
    return tf.__internal__.get_enclosing_xla_context() is not None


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
