"""The file formats that translators have, each read a unit at a time. Imports no TensorFlow."""
