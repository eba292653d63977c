"""Refusals inside the graph.

Each guard is a context whose operations run only if its check has passed. Nested from the
cheapest check to the dearest, they refuse a huge input before anything reads it. Messages never
hold the caller's text.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import tensorflow as tf

from seq2seq_online.text.strings import is_blank, valid_utf8

Guard = AbstractContextManager[None]


def require(condition: tf.Tensor, code: str, reason: str) -> Guard:
    check = tf.raw_ops.Assert(condition=tf.reduce_all(condition), data=[f"{code}: {reason}"])
    return tf.control_dependencies([check])


def batch_axis(*inputs: tf.Tensor) -> Guard:
    """No host checks the shapes that a signature declares."""
    # The graph optimiser trusts them too, and would drop the check. It cannot see through a copy.
    ranks = [tf.rank(tf.io.parse_tensor(tf.io.serialize_tensor(t), t.dtype)) for t in inputs]
    reason = "every input must have one axis, the batch axis. Send one value as a list of one."
    return require(tf.equal(ranks, 1), "BAD_SETTING", reason)


def signature(
    function: Callable[..., Any], **inputs: tf.DType
) -> tf.types.experimental.PolymorphicFunction:
    """`function`, traced once, for named inputs that each have one batch axis."""
    specs = [tf.TensorSpec([None], dtype, name) for name, dtype in inputs.items()]

    def guarded(*tensors: tf.Tensor) -> Any:
        with batch_axis(*tensors):
            rows = [tf.identity(tensor) for tensor in tensors]
        return function(*rows)

    guarded.__name__ = function.__name__  # which names it in the graph, and in profiles
    return tf.function(guarded, input_signature=specs, autograph=False)


def one_row(*inputs: tf.Tensor) -> Guard:
    sizes = tf.stack([tf.size(tensor) for tensor in inputs])
    return require(tf.equal(sizes, 1), "BAD_SETTING", "an update takes exactly one row.")


def same_rows(*inputs: tf.Tensor) -> Guard:
    sizes = tf.stack([tf.size(tensor) for tensor in inputs])
    reason = "every input must have the same number of rows."
    return require(tf.equal(sizes, sizes[0]), "BAD_SETTING", reason)


def utf8(text: tf.Tensor, name: str) -> Guard:
    return require(tf.equal(valid_utf8(text), text), "INVALID_UTF8", f"the {name} is not UTF-8.")


def not_blank(source: tf.Tensor, target: tf.Tensor) -> Guard:
    return require(
        ~is_blank([source, target]), "EMPTY", "the source and the target must hold text."
    )


def within(counts: tf.Tensor, limit: int, name: str, unit: str) -> Guard:
    reason = f"the {name} has over {limit} {unit}. Cut it into sentences."
    return require(counts <= limit, "TOO_LONG", reason)


@contextmanager
def readable(text: tf.Tensor, max_bytes: int, name: str) -> Iterator[None]:
    with within(tf.strings.length(text), max_bytes, name, "bytes"), utf8(text, name):
        yield
