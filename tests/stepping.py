"""Drives a model's steps as a search would."""

import tensorflow as tf

from seq2seq_online.decoding.beam import beam_search
from seq2seq_online.models.base import shifted, without_alignment


def stepped(model, source, target, at_once=0):
    """Log-probabilities [B, T, V], of which the first `at_once` come from one pass."""
    begun, found = model.begin(source), []
    step, state = begun.step_for(tf.range(len(source))), begun.state
    if at_once:
        (log_probs, _), state = begun.along(target[:, :at_once])
        found = tf.unstack(log_probs, at_once, axis=1)
    for previous in tf.unstack(shifted(target), axis=1)[at_once:]:
        (log_probs, _), state = step(previous, state)
        found.append(log_probs)
    return tf.stack(found, axis=1)


def searched(model, source, width, caps, min_length=1):
    @tf.function(autograph=False)
    def search():
        begun = model.begin(source)
        return beam_search(
            lambda sentences: without_alignment(begun.step_for(sentences)),
            begun.state,
            tf.fill([len(caps)], width),
            tf.constant(caps),
            width=width,
            capacity=max(caps),
            min_length=min_length,
            length_penalty=1.0,
        )

    return search()
