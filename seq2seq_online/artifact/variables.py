"""A client's state: all of an export's variables but the frozen ones, and copies of them on disk.

A copy is a TensorFlow checkpoint with the export's own keys. A tensor that is mostly zeros, as the
memory's phrase table is for a long time, is stored as its shape and its other values.
"""

from collections import deque
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from seq2seq_online.artifact.graph_file import VARIABLES

_FROZEN = ("base/", "preloaded/")  # a pretrained model's weights, and the pairs of --memory
_SPARSE_PARTS = ("/shape", "/places", "/values")
_MOST_FILLED = 0.25  # the share of a tensor that is not zero, up to which it is stored sparsely


def state_variables(loaded: Any) -> dict[str, tf.Variable]:
    return {k: v for k, v in all_variables(loaded).items() if not k.startswith(_FROZEN)}


def all_variables(loaded: Any) -> dict[str, tf.Variable]:
    """By their keys in a checkpoint, each of which spells the shortest path to its variable."""
    found, seen, waiting = {}, {id(loaded)}, deque([("", loaded)])
    while waiting:
        path, node = waiting.popleft()
        if isinstance(node, tf.Variable):
            found[f"{path}.ATTRIBUTES/VARIABLE_VALUE"] = node
        for name, child in tf.train.TrackableView.children(node).items():
            if id(child) not in seen:
                seen.add(id(child))
                waiting.append((path + name.replace(".", "..").replace("/", ".S") + "/", child))
    return found


def other_entries(folder: Path, keys: Container[str]) -> dict[str, Any]:
    """What a checkpoint holds beside `keys`, such as the tree of objects that they belong to."""
    reader = tf.train.load_checkpoint(str(folder / VARIABLES))
    names = reader.get_variable_to_dtype_map()
    return {name: reader.get_tensor(name) for name in names if name not in keys}


def write_values(folder: Path, values: Mapping[str, Any]) -> None:
    tensors: dict[str, Any] = {}
    for key, value in values.items():
        tensors |= _packed(key, value)
    write_checkpoint(folder, tensors)


def write_checkpoint(folder: Path, tensors: Mapping[str, Any]) -> None:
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


def shared_if_equal(value: Any, known: tf.Tensor) -> tf.Tensor:
    """`value` as a tensor: `known` itself if they have the same bits, which spares a copy."""
    held = known.numpy()
    if known.dtype != tf.string:
        is_equal = value.shape == held.shape and value.tobytes() == held.tobytes()
    else:
        is_equal = np.array_equal(np.array(value, object), np.array(held, object))
    return known if is_equal else tf.constant(value, known.dtype)


def _packed(key: str, value: Any) -> dict[str, Any]:
    if isinstance(value, np.ndarray) and value.dtype != object:
        filled = value.view(f"u{value.itemsize}") != 0  # by its bits, which keeps −0.0
        if np.count_nonzero(filled) < _MOST_FILLED * value.size:
            places = np.flatnonzero(filled).astype(np.uint32)
            parts = np.array(value.shape), places, value.take(places)
            return {key + name: part for name, part in zip(_SPARSE_PARTS, parts, strict=True)}
    return {key: value}
