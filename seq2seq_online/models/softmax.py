"""Cross-entropy against a vocabulary, whose [R, V] tensors are the largest in training."""

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.python.eager import record

from seq2seq_online.graph import under_xla


def cross_entropy(logits: tf.Tensor, labels: tf.Tensor, smoothing: float) -> tf.Tensor:
    """[R, V] and [R] -> [R]. The share `smoothing` of each label is spread over the vocabulary."""
    if under_xla():
        return _in_place(logits, labels, smoothing)
    if not smoothing:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    wanted = _wanted(labels, logits.shape[-1], smoothing)
    return tf.raw_ops.SoftmaxCrossEntropyWithLogits(features=logits, labels=wanted)[0]


def _wanted(labels: tf.Tensor, size: int, smoothing: float) -> tf.Tensor:
    return tf.one_hot(labels, size, 1 - smoothing + smoothing / size, smoothing / size)


def _in_place(given: tf.Tensor, labels: tf.Tensor, smoothing: float) -> tf.Tensor:
    """Spelt so that XLA writes the gradient over the logits. Autodiff keeps three such tensors."""
    with record.stop_recording():
        (logits,) = xla.optimization_barrier(given)  # or XLA keeps them without their bias too
        top = tf.reduce_max(logits, axis=1, keepdims=True)
        log_total = top + tf.math.log(tf.reduce_sum(tf.exp(logits - top), axis=1, keepdims=True))
        losses = log_total[:, 0] - (1 - smoothing) * tf.gather(logits, labels, batch_dims=1)
        if smoothing:
            losses -= smoothing * tf.reduce_mean(logits, axis=1)

    def backward(d_losses: tf.Tensor) -> list[tf.Tensor]:
        wanted = _wanted(labels, logits.shape[-1], smoothing)
        return [(tf.exp(logits - log_total) - wanted) * d_losses[:, None]]

    record.record_operation("CrossEntropy", [losses], [given], backward)
    return losses


def shard_sums(logits: tf.Tensor, labels: tf.Tensor) -> list[tf.Tensor]:
    """All that `joined_cross_entropy` needs of some columns of the logits: three numbers a row.

    `labels` [R] count from the first of these columns, and may lie outside them.
    """
    chosen = tf.reduce_sum(logits * tf.one_hot(labels, logits.shape[-1]), axis=1)
    return [tf.stack([tf.reduce_logsumexp(logits, 1), chosen, tf.reduce_sum(logits, 1)])]


def joined_cross_entropy(sums: list[tf.Tensor], size: int, smoothing: float) -> tf.Tensor:
    """`cross_entropy`, from the `shard_sums` of a vocabulary of `size`."""
    log_totals, chosen, totals = tf.unstack(tf.stack(sums, axis=2))
    wanted = (1 - smoothing) * chosen + smoothing / size * totals
    return tf.reduce_logsumexp(log_totals, 1) - tf.reduce_sum(wanted, 1)
