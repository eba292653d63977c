"""Matrix products, in the operand order that CPU kernels run fastest.

With few rows, a product is bound by reading its weights. Kernels read a right operand that is laid
out as [inputs, outputs] in place, and repack any other, so that is how weights are kept.

oneDNN wakes its other threads for every batched product, softmax and transposition, which takes
longer than a search's small ones do. So those are spelt here in ways that reach Eigen's kernels.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import tensorflow as tf

# tf.custom_gradient is the public face of this module, but it leaves marked operations in the
# graph, which a SavedModel then tries to differentiate on saving or warns of on loading.
from tensorflow.python.eager import record

from seq2seq_online.graph import dimensions, under_xla

Map = Callable[[tf.Tensor], tf.Tensor]

IGNORED = -1e9  # an attention score that `softmax` turns into exactly 0
_PANEL = 16  # columns: one cache line
_SLOW_WIDTH = 1024  # oneDNN takes twice as long over a matrix whose width is a multiple of this
_PRECISION = ContextVar("precision", default=tf.float32)


@contextmanager
def products_in(dtype: tf.DType) -> Iterator[None]:
    """Mixed precision: products are traced in `dtype`, and all else stays in float32."""
    token = _PRECISION.set(dtype)
    try:
        yield
    finally:
        _PRECISION.reset(token)


class Matrix:
    """A linear map, applied to rows: [R, I] -> [R, O].

    `value` is [I, O], or [O, I] if `transposed`. It may also be [B, ...], one map for each
    sentence, whose R / B rows then stand together.
    """

    def __init__(self, value: tf.Tensor, transposed: bool = False) -> None:
        self.value = tf.convert_to_tensor(value)
        self.transposed = transposed
        self._operand = _lowered(self.value)  # here, and not in each round of a loop

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        with record.stop_recording():
            y = tf.cast(_product(_lowered(x), self._operand, self.transposed), x.dtype)

        def backward(dy: tf.Tensor) -> list[tf.Tensor]:
            dy = tf.convert_to_tensor(dy)  # a gather's gradient comes as slices
            return [self.adjoint()(dy), self.gradient(x[None], dy[None])]

        record.record_operation("Matrix", [y], [x, self.value], backward)
        return y

    def adjoint(self) -> "Matrix":
        """The map from output gradients to input gradients."""
        return Matrix(self.value, not self.transposed)

    def for_loops(self) -> "Matrix":
        """The same map in the faster layout, which repays a copy if a loop applies it."""
        if self.value.shape.rank == 3 or not self.transposed:
            return self
        return Matrix(tf.transpose(self.value))

    def for_search(self) -> Map:
        """The same map, for a loop that applies it to a few rows and takes no gradient."""
        if self.value.shape.rank == 3:
            return self
        value = self.for_loops().value
        if under_xla():
            return _in_panels(value)
        return first_columns(Matrix(widened(value)), value.shape[1])

    def gradient(self, xs: tf.Tensor, dys: tf.Tensor) -> tf.Tensor:
        """The sum of outer products over steps [T, R, I] and [T, R, O]."""
        left, right = map(_lowered, (dys, xs) if self.transposed else (xs, dys))
        if self.value.shape.rank == 3:
            total = tf.matmul(tf.transpose(left, [1, 2, 0]), tf.transpose(right, [1, 0, 2]))
        else:
            total = tf.matmul(as_rows(left), as_rows(right), transpose_a=True)
        return tf.cast(total, xs.dtype)


def widened(matrix: tf.Tensor) -> tf.Tensor:
    """With a few more columns of zeros, if its width is a slow one."""
    return matrix if matrix.shape[1] % _SLOW_WIDTH else tf.pad(matrix, [[0, 0], [0, _PANEL]])


def first_columns(matrix: Matrix, count: int) -> Map:
    """The map of a matrix as it was before it was `widened`."""
    return matrix if matrix.value.shape[1] == count else lambda x: matrix(x)[:, :count]


def with_bias(product: Map, bias: tf.Tensor) -> Map:
    """The graph optimiser would fuse an addition into a kernel that copies all the weights."""
    if under_xla():
        return lambda x: tf.nn.bias_add(product(x), bias)
    negated = -1.0 * bias
    return lambda x: product(x) - negated


def as_rows(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, [-1, x.shape[-1]])


def batch_product(x: tf.Tensor, y: tf.Tensor, transposed: bool = False) -> tf.Tensor:
    """As `tf.matmul`, with `transposed` for `transpose_b`."""
    return tf.raw_ops.BatchMatMulV3(x=x, y=y, Tout=x.dtype, adj_y=transposed)


def permuted(x: tf.Tensor, axes: Sequence[int]) -> tf.Tensor:
    """As `tf.transpose`."""
    if under_xla():
        return tf.transpose(x, axes)
    names = "abcde"[: len(axes)]
    return tf.einsum(f"{names}->{''.join(names[axis] for axis in axes)}", x)


def softmax(scores: tf.Tensor) -> tf.Tensor:
    return tf.nn.softmax(scores) if under_xla() else tf.exp(tf.nn.log_softmax(scores))


def dot_last(x: tf.Tensor, vectors: tf.Tensor) -> tf.Tensor:
    """[B, N, S, A] and [B, A] -> [B, N, S]."""
    sentences, queries, positions, width = dimensions(x)
    if under_xla() or record.should_record_backprop([x]):  # XLA fuses this with what makes x
        return tf.reduce_sum(x * tf.reshape(vectors, [sentences, 1, 1, width]), axis=-1)
    rows = tf.reshape(x, [sentences, queries * positions, width])
    products = batch_product(rows, vectors[:, None], transposed=True)
    return tf.reshape(products, [sentences, queries, positions])


def _lowered(x: tf.Tensor) -> tf.Tensor:
    return x if _PRECISION.get() == tf.float32 else tf.cast(x, _PRECISION.get())


def _in_panels(matrix: tf.Tensor) -> Map:
    """XLA's kernel walks down a few columns at a time. Copied into panels, those are contiguous."""
    inputs, outputs = matrix.shape
    padded = tf.pad(matrix, [[0, 0], [0, -outputs % _PANEL]])
    count = padded.shape[1] // _PANEL
    lines = tf.range(count)[:, None] + count * tf.range(inputs)
    panels = tf.gather(tf.reshape(padded, [-1, _PANEL]), lines)

    def apply(x: tf.Tensor) -> tf.Tensor:
        rows = dimensions(x)[0]
        y = tf.matmul(tf.broadcast_to(x, [panels.shape[0], rows, inputs]), panels)
        return tf.reshape(tf.transpose(y, [1, 0, 2]), [rows, padded.shape[1]])[:, :outputs]

    return apply


def _product(x: tf.Tensor, matrix: tf.Tensor, transposed: bool) -> tf.Tensor:
    if matrix.shape.rank == 3:
        sentences, rows, columns = dimensions(matrix)
        inner, outer = (columns, rows) if transposed else (rows, columns)
        y = batch_product(tf.reshape(x, [sentences, -1, inner]), matrix, transposed)
        return tf.reshape(y, [-1, outer])
    if x.shape[0] == 1:
        return batch_product(x, matrix, transposed)
    if transposed and not under_xla():  # better to repack the rows than the weights
        return permuted(tf.matmul(matrix, x, transpose_b=True), [1, 0])
    return tf.matmul(x, matrix, transpose_b=transposed)
