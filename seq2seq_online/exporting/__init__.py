"""From a run to a SavedModel. Only `options` can be imported without TensorFlow."""
