"""Trains a model into a run folder, or resumes the run that is there."""

import math
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from itertools import chain, islice
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from seq2seq_online.api.data import Data, PathLike, languages_of, pairs_of, path_of, recipe_of
from seq2seq_online.config.settings import Recipe
from seq2seq_online.config.validation import check_names
from seq2seq_online.corpus import Pair, spool_pairs
from seq2seq_online.errors import ConfigError
from seq2seq_online.formats.units import Languages
from seq2seq_online.runs.run import Part, Run, sole_trainer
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
        max_minutes: Stop after this long, with a run that can be exported or resumed.
        own_process: Whether TensorFlow may be silenced and tuned, as the command line has it.
    """
    folder = path_of(run_dir, "run_dir")
    start = None if init_from is None else path_of(init_from, "init_from")
    earlier = Run.find(folder)
    if earlier and not earlier.has_checkpoint() and config is not None and data is not None:
        earlier = None  # it never trained, and this call describes the run anew
    if earlier and not earlier.has_checkpoint():
        start = start or earlier.init_from
    known = earlier or (Run.open(start) if start else None)
    if known:
        config = known.recipe if config is None else config
        languages = known.languages if languages is None else languages
    if data is None and earlier and earlier.corpus_paths:
        data = earlier.corpus_paths
        if weights is None and earlier.mix:
            weights = [part.weight for part in earlier.mix]
    if config is None or data is None or languages is None:
        raise _missing(folder, earlier, config=config, train=data, languages=languages)

    recipe, codes = recipe_of(config, settings), languages_of(languages)
    if max_minutes is not None and not _is_within(max_minutes, 0, math.inf):
        raise ConfigError(f"max_minutes must be a number from 0 up, not {max_minutes!r}.")
    strategy = _strategy_or_name(strategy, recipe)
    is_chief = _is_chief(strategy)
    callbacks = _checked_callbacks(callbacks)
    stored_dev = earlier.read_dev() if earlier and dev is None else []
    dev_pairs = stored_dev if dev is None else list(pairs_of(dev, codes))
    corpus = _read_corpus(data, weights, codes)
    mix = earlier.mix if earlier and earlier.has_checkpoint() and weights is None else corpus.mix

    def open_run() -> Run:
        return Run.start_or_resume(
            folder,
            recipe,
            codes,
            corpus.pairs,
            hold_out=not dev_pairs,
            init_from=start,
            chief=is_chief,
            corpus_paths=corpus.paths,
            mix=mix,
        )

    with sole_trainer(folder) if is_chief else nullcontext():
        chiefs_run = open_run() if is_chief else None
        if chiefs_run and dev_pairs:
            chiefs_run.write_dev(dev_pairs)

        start_tensorflow(own_process)
        from seq2seq_online.training import loop
        from seq2seq_online.training.devices import Team, choose_strategy

        chosen = choose_strategy(strategy) if isinstance(strategy, str) else strategy
        Team(chosen).chiefs()  # the others wait until the chief has started the run
        run = chiefs_run or open_run()
        return loop.train(run, corpus.pairs, dev_pairs, chosen, max_minutes, callbacks).model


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


def _strategy_or_name(strategy: Any, recipe: Recipe) -> Any:
    tf = sys.modules.get("tensorflow")
    if strategy is None:
        is_in_scope = tf and tf.distribute.has_strategy()
        strategy = tf.distribute.get_strategy() if tf and is_in_scope else "auto"
    if isinstance(strategy, str):
        check_names([strategy], STRATEGIES, "strategy")
        return "one" if recipe.is_model_parallel and strategy == "auto" else strategy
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
