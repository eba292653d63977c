"""A client's state: all of an export's variables but its frozen `base`, and copies of them on disk.

A copy is a TensorFlow checkpoint with the export's own keys. A tensor that is mostly zeros, as the
memory's phrase table is for a long time, is stored as its shape and its other values.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from seq2seq_online.artifact.graph_file import VARIABLES

_FROZEN = "base"
_SPARSE_PARTS = ("/shape", "/places", "/values")
_MOST_FILLED = 0.25  # the share of a tensor that is not zero, up to which it is stored sparsely


def state_variables(loaded: Any) -> dict[str, tf.Variable]:
    """By their keys in a checkpoint, each of which spells the shortest path to its variable."""
    found, seen, waiting = {}, {id(loaded)}, deque([("", loaded)])
    while waiting:
        path, node = waiting.popleft()
        if isinstance(node, tf.Variable):
            found[f"{path}.ATTRIBUTES/VARIABLE_VALUE"] = node
        for name, child in tf.train.TrackableView.children(node).items():
            if id(child) not in seen and (path, name) != ("", _FROZEN):
                seen.add(id(child))
                waiting.append((path + name.replace(".", "..").replace("/", ".S") + "/", child))
    return found


def write_values(folder: Path, values: Mapping[str, Any]) -> None:
    tensors: dict[str, Any] = {}
    for key, value in values.items():
        tensors |= _packed(key, value)
    tf.raw_ops.SaveV2(
        prefix=str(folder / VARIABLES),
        tensor_names=list(tensors),
        shape_and_slices=[""] * len(tensors),
        tensors=list(tensors.values()),
    )


def read_values(folder: Path, keys: Iterable[str]) -> dict[str, Any]:
    """From what `write_values` wrote, or from a version's `variables`. Checks each checksum."""
    reader = tf.train.load_checkpoint(str(folder / VARIABLES))

    def read(key: str) -> Any:
        if reader.has_tensor(key):
            return reader.get_tensor(key)
        shape, places, values = (reader.get_tensor(key + part) for part in _SPARSE_PARTS)
        whole = np.zeros(shape, values.dtype)
        whole.put(places, values)
        return whole

    return {key: read(key) for key in keys}


def _packed(key: str, value: Any) -> dict[str, Any]:
    if isinstance(value, np.ndarray) and value.dtype != object:
        filled = value.view(f"u{value.itemsize}") != 0  # by its bits, which keeps −0.0
        if np.count_nonzero(filled) < _MOST_FILLED * value.size:
            places = np.flatnonzero(filled).astype(np.uint32)
            parts = np.array(value.shape), places, value.take(places)
            return {key + name: part for name, part in zip(_SPARSE_PARTS, parts, strict=True)}
    return {key: value}
