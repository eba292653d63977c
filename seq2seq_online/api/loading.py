"""Opens a model: a new one, a run's, a `.keras` file's, a pretrained one, or an export."""

import os
import sys
import zipfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from seq2seq_online.api.data import Data, PathLike, languages_of, pairs_of, path_of, recipe_of
from seq2seq_online.artifact.folder import Export, versions
from seq2seq_online.artifact.graph_file import GRAPH
from seq2seq_online.config.settings import Recipe
from seq2seq_online.errors import ConfigError, ModelError
from seq2seq_online.formats.units import Languages
from seq2seq_online.runs.run import Run
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.startup import start_tensorflow

if TYPE_CHECKING:
    from seq2seq_online.keras_model import TranslationModel
    from seq2seq_online.pretrained.checkpoint import Checkpoint

Trained: TypeAlias = "TranslationModel | PathLike"  # a path is a run folder or a `.keras` file
Found: TypeAlias = "TranslationModel | Run | Path"  # the Path is a `.keras` file
Result = TypeVar("Result")


def build_model(
    config: PathLike | Recipe,
    pairs: Data,
    languages: str | Iterable[str],
    *,
    settings: Mapping[str, Any] | None = None,
) -> "TranslationModel":
    """A `keras.Model` with fresh weights, and a vocabulary that is learnt from `pairs`.

    `config` is a shipped recipe's name or a YAML file, and `settings` change it, as in
    `{"model.decoder": 512}`. Call it in a strategy's scope to train under that strategy.
    """
    recipe, languages = recipe_of(config, settings), languages_of(languages)
    corpus = pairs_of(pairs, languages)

    start_tensorflow()
    from seq2seq_online.keras_model import TranslationModel
    from seq2seq_online.text.codec import vocabularies_of
    from seq2seq_online.training.examples import masked_sentences

    sentences = masked_sentences(corpus, recipe, seed=1)  # so that any seeds make an ensemble
    return TranslationModel(recipe, languages, vocabularies_of(recipe.vocabulary, sentences))


def load_model(path: PathLike, best: bool = False) -> "TranslationModel":
    """The Keras model in a run folder or a `.keras` file.

    A run gives its newest weights, or those that had the `best` dev BLEU. To train the model
    under a strategy, load it in that strategy's scope.
    """
    found = find(path_of(path, "The model"), best)
    start_tensorflow()
    return load(found, best, compile=True)


def load_pretrained(
    source: PathLike, languages: str | Iterable[str], *, own_process: bool = False
) -> "TranslationModel":
    """A T5 or OPUS-MT model as a Keras model, which translates, fits, saves and exports.

    Args:
        source: A name on the Hugging Face hub, a folder in that layout, an OPUS-MT zip, or
            "opus-mt", which stands for OPUS-MT's model of these languages on the hub.
        languages: Source, then target.
        own_process: If this call is what imports TensorFlow, it is made quiet, as for a verb.
    """
    codes = languages_of(languages)
    checkpoint = read_pretrained(source_of(source), codes)

    start_tensorflow(own_process)
    from seq2seq_online.importing import import_model

    return import_model(checkpoint, codes)


def read_pretrained(source: str, languages: Languages) -> "Checkpoint":
    from seq2seq_online.pretrained.reading import read_checkpoint  # slow to import

    return read_checkpoint(source, languages)


def source_of(given: PathLike) -> str:
    """As it was written: `./t5-small` is a folder, where `t5-small` may be a name on the hub."""
    path_of(given, "pretrained")
    return os.fspath(given)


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


def open_translator(
    export: Export, learner: LearnerChoice | None = None, state_dir: Path | None = None
) -> Translator:
    """For a verb, whose process is its own: TensorFlow is made quiet first."""
    start_tensorflow(own_process=True)
    return Translator(export, learner, state_dir)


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
