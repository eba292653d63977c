"""Trains a model into a run folder, or resumes the run that is there."""

import gc
import math
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from itertools import chain, islice
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from seq2seq_online.api.data import (
    Data,
    PathLike,
    fine_tuning_of,
    languages_of,
    pairs_of,
    path_of,
    recipe_of,
)
from seq2seq_online.api.loading import outside_strategy, read_pretrained, source_of
from seq2seq_online.config.settings import Recipe
from seq2seq_online.config.validation import check_names
from seq2seq_online.corpus import Pair, spool_pairs
from seq2seq_online.errors import ConfigError
from seq2seq_online.formats.units import Languages
from seq2seq_online.runs.run import Part, Run, check_run_dir, sole_trainer
from seq2seq_online.startup import start_tensorflow
from seq2seq_online.training.cluster import STRATEGIES, find_place

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

    from seq2seq_online.keras_model import TranslationModel

_MOST_WEIGHT = 1000


def train(
    config: PathLike | Recipe | None = None,
    data: Data | None = None,
    languages: str | Iterable[str] | None = None,
    *,
    run_dir: PathLike,
    weights: Iterable[float] | None = None,
    dev: Data | None = None,
    strategy: "str | tf.distribute.Strategy | None" = None,
    callbacks: "Iterable[keras.callbacks.Callback] | None" = None,
    settings: Mapping[str, Any] | None = None,
    init_from: PathLike | None = None,
    pretrained: PathLike | None = None,
    max_minutes: float | None = None,
    own_process: bool = False,
) -> "TranslationModel":
    """Trains into `run_dir`, or resumes there, and returns the model with the newest weights.

    What is left out comes from the run in `run_dir`. A new run takes `config` and `languages`
    from `init_from`. SIGTERM and Ctrl+C take effect once a checkpoint is saved.

    Args:
        config: A shipped recipe's name, a YAML file or a Recipe.
        data: A corpus file, folder or prefix, or (source, target) pairs; or a list of those.
        languages: Source, then target.
        run_dir: Where the vocabulary, checkpoints and scores go.
        weights: For each corpus in `data`, how many times a pass sees each of its pairs.
        dev: Pairs to score. Without them, some of `data` is held out.
        strategy: A tf.distribute strategy, or "auto", "one", "mirrored" or "multi_worker".
            By default, that of the scope that the call is in, or else "auto".
        callbacks: Keras callbacks. A pass is an epoch, with `loss`, `val_loss` and `val_bleu`.
        settings: Changes to the recipe, such as {"training.passes": 4}.
        init_from: A run whose vocabulary and weights to start with.
        pretrained: In place of that, what `load_pretrained` takes. `config` then has no model
            and no vocabulary, and is "fine_tune" by default.
        max_minutes: Stop after this long, with a run that can be exported or resumed.
        own_process: Whether TensorFlow may be silenced and tuned, as the command line has it.
    """
    folder = path_of(run_dir, "run_dir")
    is_described = data is not None and (config is not None or pretrained is not None)
    earlier, start, source = _beginning(folder, init_from, pretrained, is_described)
    imports = bool(source) and not (earlier and _has_weights(earlier, source))
    known = earlier or (Run.open(start) if start else None)
    if config is None and imports and not (earlier and earlier.imported_from):
        config = "fine_tune"
    if known:
        languages = known.languages if languages is None else languages
    if data is None and earlier and earlier.corpus_paths:
        data = earlier.corpus_paths
        if weights is None and earlier.mix:
            weights = [part.weight for part in earlier.mix]
    chosen = known.recipe if known and config is None else config
    if chosen is None or data is None or languages is None:
        raise _missing(folder, earlier, config=chosen, train=data, languages=languages)

    tuning = fine_tuning_of(chosen, settings) if source or known else None
    if source and config is not None and not tuning:
        raise ConfigError(
            "--pretrained brings its own model and vocabulary, so the recipe and --set must have "
            "neither. Use --config=fine_tune, or a file with only training and spans."
        )
    recipe, codes = tuning or recipe_of(chosen, settings), languages_of(languages)
    if known and tuning and not imports:
        recipe = tuning.applied_to(known.recipe)
    if max_minutes is not None and not _is_within(max_minutes, 0, math.inf):
        raise ConfigError(f"max_minutes must be a number from 0 up, not {max_minutes!r}.")
    strategy = _strategy_or_name(strategy, isinstance(recipe, Recipe) and recipe.is_model_parallel)
    is_chief = _is_chief(strategy)
    callbacks = _checked_callbacks(callbacks)
    stored_dev = earlier.read_dev() if earlier and dev is None else []
    dev_pairs = stored_dev if dev is None else list(pairs_of(dev, codes))
    corpus = _read_corpus(data, weights, codes)
    mix = earlier.mix if earlier and earlier.has_checkpoint() and weights is None else corpus.mix

    def open_run(imported: Recipe | None = None, origin: dict[str, Any] | None = None) -> Run:
        """A pretrained model's shape is known only once the chief has `imported` it."""
        whole = recipe if isinstance(recipe, Recipe) else recipe.applied_to(cast(Recipe, imported))
        return Run.start_or_resume(
            folder,
            whole,
            codes,
            corpus.pairs,
            hold_out=not dev_pairs,
            init_from=start,
            chief=is_chief,
            corpus_paths=corpus.paths,
            mix=mix,
            imported_from=source,
            pretrained=origin,
        )

    def join() -> "tf.distribute.Strategy":
        start_tensorflow(own_process)
        from seq2seq_online.training.devices import choose_strategy

        return choose_strategy(strategy) if isinstance(strategy, str) else strategy

    def import_run(source: str) -> Run:
        check_run_dir(folder)
        checkpoint = read_pretrained(source, codes)
        join()  # which must come before TensorFlow runs anything
        from seq2seq_online.importing import import_model
        from seq2seq_online.training.checkpoints import save_start

        model = outside_strategy(lambda: import_model(checkpoint, codes))
        run = open_run(model.recipe, checkpoint.origin)
        save_start(run, model)
        return run

    with sole_trainer(folder) if is_chief else nullcontext():
        if is_chief and source and imports:
            run = import_run(source)
            gc.collect()  # the imported weights, which Keras holds in cycles
        elif is_chief:
            run = open_run(origin=earlier.pretrained if earlier and source else None)
        if is_chief and dev_pairs:
            run.write_dev(dev_pairs)

        devices = join()
        from seq2seq_online.training import loop
        from seq2seq_online.training.devices import Team

        Team(devices).chiefs()  # the others wait until the chief has started the run
        if not is_chief:
            run = open_run(Run.of_chief(folder).recipe)
        return loop.train(run, corpus.pairs, dev_pairs, devices, max_minutes, callbacks).model


def _beginning(
    folder: Path, init_from: PathLike | None, pretrained: PathLike | None, is_described: bool
) -> tuple[Run | None, Path | None, str | None]:
    """The run to go on with, and the run or else the pretrained model that it starts from."""
    if init_from is not None and pretrained is not None:
        raise ConfigError("A run has one start. Give either --init_from or --pretrained.")
    start = None if init_from is None else path_of(init_from, "init_from")
    source = None if pretrained is None else source_of(pretrained)
    if source and (path := path_of(source, "pretrained")).exists():
        source = str(path.resolve())  # it may be resumed from another folder
    earlier = Run.find(folder)
    if not earlier or earlier.has_checkpoint():
        return earlier, start, source
    if is_described:  # it never trained, and this call describes the run anew
        return None, start, source
    if start or source:
        return earlier, start, source
    return earlier, earlier.init_from, earlier.imported_from


def _has_weights(run: Run, source: str | None) -> bool:
    return run.has_checkpoint() or (run.has_start() and run.imported_from == source)


class _Corpus(NamedTuple):
    pairs: Sequence[Pair]
    paths: tuple[Path, ...]  # none, unless all of it came from files
    mix: tuple[Part, ...]  # none, unless it has weights


def _read_corpus(data: Data, weights: Iterable[float] | None, languages: Languages) -> _Corpus:
    corpora = _corpora(data)
    shares = [1.0] * len(corpora) if weights is None else _checked_weights(weights, len(corpora))
    parts = [pairs_of(each, languages) for each in corpora]
    paths = [path_of(each, "data") for each in corpora if isinstance(each, str | os.PathLike)]
    mix = tuple(Part(len(part), share) for part, share in zip(parts, shares, strict=True))
    return _Corpus(
        parts[0] if len(parts) == 1 else spool_pairs(chain(*parts)),
        tuple(path.absolute() for path in paths) if len(paths) == len(corpora) else (),
        mix if set(shares) != {1} else (),
    )


def _corpora(data: Any) -> list[Any]:
    """`data` is one corpus, unless its first item is a corpus too."""
    tf = sys.modules.get("tensorflow")
    is_single = isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable)
    if is_single or (tf and isinstance(data, tf.data.Dataset)):
        return [data]
    items = iter(data)
    head = list(islice(items, 1))
    return [*head, *items] if head and _is_corpus(head[0]) else [chain(head, items)]


def _is_corpus(item: Any) -> bool:
    if isinstance(item, str | os.PathLike):
        return True
    if isinstance(item, Mapping) or not isinstance(item, Iterable):
        return False
    if not hasattr(item, "__getitem__"):  # a generator or a dataset, which a look would disturb
        return True
    first = next(iter(item), None)
    return isinstance(first, Iterable) and not isinstance(first, str | bytes)


def _checked_weights(weights: Iterable[float], corpora: int) -> list[float]:
    given = list(weights) if isinstance(weights, Iterable) else [weights]
    if len(given) != corpora or not all(_is_within(w, 0, _MOST_WEIGHT) and w for w in given):
        raise ConfigError(
            f"Give one of --weights for each corpus ({corpora}), above 0 and at most "
            f"{_MOST_WEIGHT}, not {given}."
        )
    return list(map(float, given))


def _is_within(value: Any, least: float, most: float) -> bool:
    return isinstance(value, Real) and least <= float(value) <= most


def _missing(folder: Path, earlier: Run | None, **given: Any) -> ConfigError:
    flags = ", ".join(f"--{name}" for name, value in given.items() if value is None)
    cause = "does not name the files that it was trained on" if earlier else "holds no run yet"
    return ConfigError(f"{folder} {cause}. Give {flags}.")


def _strategy_or_name(strategy: Any, is_model_parallel: bool) -> Any:
    tf = sys.modules.get("tensorflow")
    if strategy is None:
        is_in_scope = tf and tf.distribute.has_strategy()
        strategy = tf.distribute.get_strategy() if tf and is_in_scope else "auto"
    if isinstance(strategy, str):
        check_names([strategy], STRATEGIES, "strategy")
        return "one" if is_model_parallel and strategy == "auto" else strategy
    start_tensorflow()
    from seq2seq_online.training.devices import check_strategy

    check_strategy(strategy)
    return strategy


def _is_chief(strategy: Any) -> bool:
    if isinstance(strategy, str):
        return find_place(strategy).is_chief
    from seq2seq_online.training.devices import Team

    return Team(strategy).is_chief


def _checked_callbacks(callbacks: Any) -> list[Any]:
    if callbacks is None:
        return []
    start_tensorflow()
    from seq2seq_online.training.callbacks import check_callbacks

    listed = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    check_callbacks(listed)
    return listed
