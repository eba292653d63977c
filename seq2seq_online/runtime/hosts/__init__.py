"""Calls an export's signatures, in this process or in TensorFlow Serving."""
