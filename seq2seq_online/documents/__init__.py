"""Files to be translated: what waits in them, and writing them back. Imports no TensorFlow."""
