"""Makes a Keras model of this package from a checkpoint that was trained elsewhere."""

from seq2seq_online.importing.model import import_model

__all__ = ["import_model"]
