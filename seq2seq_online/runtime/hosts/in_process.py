"""Calls the signatures of a SavedModel loaded into this process."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seq2seq_online.artifact.folder import Export
from seq2seq_online.artifact.graph_file import VARIABLES
from seq2seq_online.errors import ModelError, RefusedError
from seq2seq_online.startup import start_tensorflow

_REFUSAL = re.compile(r"assertion failed: \[([A-Z][A-Z0-9_]+): ([^\]]*)\]")
_OPERATION = re.compile(r"\{\{function_node .*?\}\}|\[Op:\w+\]")  # around the system's message


class InProcessModel:
    def __init__(self, export: Export) -> None:
        start_tensorflow()
        import tensorflow as tf

        from seq2seq_online.artifact.variables import state_variables

        collecting = gc.isenabled()
        gc.disable()  # loading makes many objects, and collecting them takes a fifth of its time
        try:
            self._loaded = tf.saved_model.load(str(export.folder))
        except Exception as error:  # a damaged file surfaces as almost any type
            raise ModelError(
                f"{export.folder} cannot be loaded ({str(error).strip().splitlines()[0]}). "
                "Copy the export whole, or export again."
            ) from error
        finally:
            if collecting:
                gc.enable()
        self._state = state_variables(self._loaded)

    def call(self, signature: str, **inputs: list[Any]) -> dict[str, Any]:
        """Takes and returns a list for each input and output, with an item for each row."""
        import tensorflow as tf

        function = self._loaded.signatures.get(signature)
        if function is None:  # it was saved again without this signature
            (function,) = getattr(self._loaded.functions, signature).concrete_functions
        specs = {spec.name: spec for spec in tf.nest.flatten(function.structured_input_signature)}
        tensors = {
            name: tf.constant([_encoded(value) for value in values], specs[name].dtype)
            for name, values in inputs.items()
        }
        try:
            return {name: value.numpy().tolist() for name, value in function(**tensors).items()}
        except tf.errors.InvalidArgumentError as error:
            if refusal := _REFUSAL.search(error.message):
                raise RefusedError(*refusal.groups()) from None
            raise

    def save(self, folder: Path) -> None:
        """Writes every variable, as a SavedModel's `variables` folder. Raises OSError."""
        import tensorflow as tf

        with _writing():
            tf.train.Checkpoint(self._loaded).write(str(folder / VARIABLES))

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
        for key, value in self._read(folder).items():
            self._state[key].assign(value, read_value=False)

    def close(self) -> None:
        del self._loaded, self._state

    def _values(self) -> dict[str, Any]:
        return {key: variable.numpy() for key, variable in self._state.items()}

    def _read(self, folder: Path) -> dict[str, Any]:
        from seq2seq_online.artifact.variables import read_values

        try:
            values = read_values(folder, self._state)
            for key, value in values.items():
                self._state[key].shape.assert_is_compatible_with(getattr(value, "shape", ()))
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


def _encoded(value: Any) -> Any:
    # A lone surrogate is let through, for the graph to refuse as it would from any caller.
    return value.encode(errors="surrogatepass") if isinstance(value, str) else value
