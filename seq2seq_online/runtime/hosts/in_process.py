"""One client's model in this process: its own state, on a graph that all clients share."""

import copy
import gc
import re
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seq2seq_online.artifact.folder import Export
from seq2seq_online.errors import ModelError, RefusedError
from seq2seq_online.startup import return_freed_memory, start_tensorflow

REFUSAL = re.compile(r"assertion failed: \[([A-Z][A-Z0-9_]+): ([^\]]*)\]")
_OPERATION = re.compile(r"\{\{function_node .*?\}\}|\[Op:\w+\]")  # around the system's message


class InProcessModel:
    """It has no lock: during its update or `restore`, nothing else may use this one model."""

    def __init__(self, export: Export) -> None:
        start_tensorflow(for_clients=True)
        from seq2seq_online.runtime.hosts.shared_graph import SharedGraph

        self._graph = SharedGraph.of(export.folder)
        self._variables = self._graph.first_variables.used_by(self)

    def fork(self) -> "InProcessModel":
        """Another model in the same state. Neither sees what the other learns from now on."""
        fork = copy.copy(self)
        self._variables.used_by(fork)
        return fork

    def call(self, signature: str, **inputs: list[Any]) -> dict[str, Any]:
        """Takes and returns a list for each input and output, with an item for each row.

        Inside `with stop:` it may raise `Stopped`, unless it is an update or asks how one ended.
        """
        import tensorflow as tf

        encoded = {name: [as_input(value) for value in values] for name, values in inputs.items()}
        writes = signature.startswith("update")
        if writes and self._variables.are_shared:
            self._take(self._graph.values(self._variables))
        may_be_long = not writes and signature != "status"
        try:
            outputs = self._graph.call(signature, encoded, self._variables, may_be_long)
        except tf.errors.InvalidArgumentError as error:
            if refusal := REFUSAL.search(error.message):
                raise RefusedError(*refusal.groups()) from None
            raise
        return {name: value.numpy().tolist() for name, value in outputs.items()}

    def save(self, folder: Path) -> None:
        """Writes every variable, as a SavedModel's `variables` folder. Raises OSError."""
        from seq2seq_online.artifact.variables import write_checkpoint

        with _writing():
            write_checkpoint(folder, self._graph.checkpoint(self._variables))

    def save_state(self, folder: Path, source: Path | None = None) -> None:
        """Writes all but the frozen base: this model's, or what `source` holds. Raises OSError."""
        from seq2seq_online.artifact.variables import write_values

        try:
            values = self._read(source) if source else self._values()
        except ModelError as error:
            raise OSError(error) from error
        with _writing():
            write_values(folder, values)

    def restore(self, folder: Path) -> None:
        """Reads all but the frozen base from what `save` or `save_state` wrote."""
        from seq2seq_online.artifact.variables import shared_if_equal

        values, initial = self._read(folder), self._graph.initial
        tensors = [shared_if_equal(values.pop(key), initial[key]) for key in initial]
        self._take(tensors)

    def close(self) -> None:
        graph = weakref.ref(self._graph)
        self._variables.left_by(self)
        del self._graph, self._variables
        if graph() is None:  # that was its last user
            gc.collect()  # a loaded graph is full of cycles
            return_freed_memory()

    def _take(self, values: Sequence[Any]) -> None:
        """Moves to variables of its own. Those that it leaves are not written to meanwhile."""
        left, self._variables = self._variables, self._graph.new_variables(values).used_by(self)
        left.left_by(self)

    def _values(self) -> dict[str, Any]:
        values = zip(self._graph.initial, self._graph.values(self._variables), strict=True)
        return {key: value.numpy() for key, value in values}

    def _read(self, folder: Path) -> dict[str, Any]:
        from seq2seq_online.artifact.variables import read_values

        try:
            values = read_values(folder, self._graph.specs)
            for key, value in values.items():
                self._graph.specs[key].shape.assert_is_compatible_with(getattr(value, "shape", ()))
        except Exception as error:  # as in loading
            raise ModelError(f"{folder} cannot be read.") from error
        return values


@contextmanager
def _writing() -> Iterator[None]:
    import tensorflow as tf

    try:
        yield
    except tf.errors.OpError as error:
        raise OSError(_OPERATION.sub("", error.message).strip().splitlines()[0]) from error


def as_input(value: Any) -> Any:
    # A lone surrogate is let through, for the graph to refuse as it would from any caller.
    return value.encode(errors="surrogatepass") if isinstance(value, str) else value
