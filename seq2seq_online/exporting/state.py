"""The count of updates, and the fingerprint that names the weights they led to."""

from collections.abc import Sequence

import tensorflow as tf

from seq2seq_online.exporting import guards


class State(tf.Module):
    def __init__(self, export_id: str) -> None:
        super().__init__()
        self.step = tf.Variable(0, dtype=tf.int64)
        self.fingerprint = tf.Variable(export_id)

    def expect(self, expected: tf.Tensor) -> guards.Guard:
        matches = tf.equal(expected, "") | tf.equal(expected, self.fingerprint.read_value())
        reason = "the model is not in expected_state. Call status, and send what it lacks."
        return guards.require(matches, "STATE_MISMATCH", reason)

    def advance(self, inputs: Sequence[tf.Tensor]) -> dict[str, tf.Tensor]:
        """Counts an update, and chains its scalar `inputs` into the fingerprint."""
        texts = tf.stack([_exact_text(value) for value in inputs])
        return self.advance_through(_chained(self.fingerprint.read_value(), texts)[None])

    def after_each(self, inputs: tf.Tensor) -> tf.Tensor:
        """[B]: the fingerprints that updates with the texts `inputs` [B, I] would lead through."""
        return tf.scan(_chained, inputs, self.fingerprint.read_value())

    def advance_through(self, fingerprints: tf.Tensor) -> dict[str, tf.Tensor]:
        """Counts an update for each of `fingerprints` [B], and gives the step and state of each."""
        count = tf.size(fingerprints, tf.int64)
        writes = [self.step.assign_add(count), self.fingerprint.assign(fingerprints[-1])]
        with tf.control_dependencies(writes):
            return {"step": writes[0] + tf.range(1 - count, 1), "state": tf.identity(fingerprints)}


def checkpoint_seal(export_id: str) -> dict[str, tf.Variable]:
    """Two empty variables, which keep another export's checkpoint from being restored.

    A Session wants every variable's name in the checkpoint, and one is named after the id. Python
    passes over unknown names but compares shapes, so the other's shape spells a part of the id.
    """
    shape = [0, int(export_id[:6], 16), int(export_id[6:12], 16)]
    return {
        f"export_{export_id}": tf.Variable(tf.zeros([0])),
        "shape": tf.Variable(tf.zeros(shape), name="refuses_another_exports_checkpoint"),
    }


def _chained(fingerprint: tf.Tensor, texts: tf.Tensor) -> tf.Tensor:
    # Each on its own, so that no text can run into the next.
    parts = tf.fingerprint(tf.concat([fingerprint[None], texts], 0))
    digest = tf.fingerprint(tf.reshape(parts, [1, -1]))[0]
    hexadecimal = tf.gather([f"{byte:02x}" for byte in range(256)], tf.cast(digest, tf.int32))
    return tf.strings.reduce_join(hexadecimal)


def _exact_text(value: tf.Tensor) -> tf.Tensor:
    if value.dtype == tf.string:
        return value
    return tf.as_string(tf.bitcast(value, tf.int32))  # as_string would round a float
