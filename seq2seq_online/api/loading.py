"""Opens a trained model, from a run folder or a `.keras` file."""

import os
import sys
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from seq2seq_online.api.data import PathLike, path_of
from seq2seq_online.artifact.folder import versions
from seq2seq_online.artifact.graph_file import GRAPH
from seq2seq_online.errors import ConfigError, ModelError
from seq2seq_online.runs.run import Run
from seq2seq_online.startup import start_tensorflow

if TYPE_CHECKING:
    from seq2seq_online.keras_model import TranslationModel

Trained: TypeAlias = "TranslationModel | PathLike"  # a path is a run folder or a `.keras` file
Found: TypeAlias = "TranslationModel | Run | Path"  # the Path is a `.keras` file
Result = TypeVar("Result")


def load_model(path: PathLike, best: bool = False) -> "TranslationModel":
    """The Keras model in a run folder or a `.keras` file.

    A run gives its newest weights, or those that had the `best` dev BLEU. To train the model
    under a strategy, load it in that strategy's scope.
    """
    found = find(path_of(path, "The model"), best)
    start_tensorflow()
    return load(found, best, compile=True)


def find(model: Trained, best: bool) -> Found:
    """Checks all that can be checked without TensorFlow."""
    found = _find_path(model) if isinstance(model, str | os.PathLike) else model
    if isinstance(found, Run):
        found.check_trained(best)
        return found
    module = sys.modules.get("seq2seq_online.keras_model")
    if not (isinstance(found, Path) or (module and isinstance(found, module.TranslationModel))):
        raise ConfigError(
            "The model must be a run folder, a .keras file, or what `build_model`, `load_model` "
            f"or `load_pretrained` returned, not {type(model).__name__}."
        )
    if best:
        raise ConfigError("Only a run folder has `best` weights. Give one, or leave `best` out.")
    return found


def load(found: Found, best: bool = False, compile: bool = False) -> "TranslationModel":
    """`compile` also restores the optimiser that a `.keras` file holds."""
    import keras

    from seq2seq_online.keras_model import TranslationModel

    if isinstance(found, Run):
        return TranslationModel.from_run(found, best)
    if not isinstance(found, Path):
        return found
    try:
        model = keras.saving.load_model(found.absolute(), compile=compile)
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        # Keras wraps the cause in an error that quotes the whole config, vocabularies included.
        cause: BaseException = error
        while isinstance(cause, TypeError) and cause.__context__:
            cause = cause.__context__
        reason = str(cause).strip().partition("\n")[0][:300]
        raise ModelError(f"{found} cannot be loaded: {reason}") from error
    if not isinstance(model, TranslationModel):
        raise ModelError(f"{found} holds a {type(model).__name__}, not a translation model.")
    return model


def is_export(path: Path) -> bool:
    return any((folder / GRAPH).exists() for folder in (path, *versions(path).values()))


def outside_strategy(work: Callable[[], Result]) -> Result:
    """Has `work` make ordinary variables, even if the caller is in a strategy's scope."""
    tf = sys.modules.get("tensorflow")
    if not (tf and tf.distribute.has_strategy()):
        return work()
    with ThreadPoolExecutor(1) as thread:  # a scope cannot be left, but it is only one thread's
        return thread.submit(work).result()


def _find_path(given: PathLike) -> Run | Path:
    path = path_of(given, "The model")
    if not path.exists():
        raise ModelError(f"{path} does not exist. Check the path of the model.")
    if path.is_dir():
        if is_export(path):
            raise ModelError(
                f"{path} is an export, which holds no run.json. Give the run folder that it came "
                "from, or open it with `Translator.load`."
            )
        return Run.open(path)
    if path.suffix != ".keras" or not zipfile.is_zipfile(path):
        raise ModelError(f"{path} is not a whole .keras file. Give one that `model.save` wrote.")
    return path
