"""From a corpus to a run folder. Only `run` can be imported without TensorFlow."""
