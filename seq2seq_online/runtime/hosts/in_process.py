"""Calls the signatures of a SavedModel loaded into this process."""

import gc
import re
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
        """Writes the variables as a SavedModel's `variables` folder. Raises OSError."""
        import tensorflow as tf

        try:
            tf.train.Checkpoint(self._loaded).write(str(folder / VARIABLES))
        except tf.errors.OpError as error:
            raise OSError(_OPERATION.sub("", error.message).strip().splitlines()[0]) from error

    def restore(self, folder: Path) -> None:
        """Reads what `save` wrote. After a failure, some of the variables may have changed."""
        import tensorflow as tf

        try:
            tf.train.Checkpoint(self._loaded).read(str(folder / VARIABLES)).expect_partial()
        except Exception as error:  # as in loading
            raise ModelError(f"{folder} cannot be read.") from error

    def close(self) -> None:
        del self._loaded


def _encoded(value: Any) -> Any:
    # A lone surrogate is let through, for the graph to refuse as it would from any caller.
    return value.encode(errors="surrogatepass") if isinstance(value, str) else value
