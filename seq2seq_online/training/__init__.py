"""From a corpus to a run folder. `cluster` can be imported without TensorFlow."""
