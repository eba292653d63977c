"""Reads the arguments that the public functions share: pairs, terms, languages, recipes, paths."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from seq2seq_online.config.settings import (
    FineTuning,
    Recipe,
    load_fine_tuning,
    load_recipe,
    overridden,
    shipped_recipes,
)
from seq2seq_online.corpus import (
    Pair,
    Reason,
    Several,
    Translation,
    glossaries,
    iter_pairs,
    read_translations,
    reporting,
    spool_pairs,
)
from seq2seq_online.errors import ConfigError, CorpusError
from seq2seq_online.files import expand_home
from seq2seq_online.formats.units import Languages, Skip, tidy
from seq2seq_online.grammar.terms import Term

PathLike = str | os.PathLike[str]
# A corpus file, a folder or a prefix; or an iterable of those, or of (source, target) pairs.
Data = PathLike | Iterable[Any]
Read = TypeVar("Read")

_GIVEN = "the pairs given"
_MOST_DATASET_ROWS = 1024  # read at once, as each read has a fixed cost


def path_of(value: PathLike, name: str) -> Path:
    if not isinstance(value, str | os.PathLike) or value == "":
        raise ConfigError(f"{name} must be a path, not {_described(value)}.")
    return expand_home(value)


def languages_of(value: str | Iterable[str]) -> Languages:
    """From ("en", "es") or "en,es"."""
    given = value.split(",") if isinstance(value, str) else value
    codes = list(given) if isinstance(given, Iterable) else []
    if len(codes) == 2 and all(isinstance(code, str) for code in codes):
        source, target = (code.strip() for code in codes)
        if source and target and source.lower() != target.lower():
            return source, target
    raise ConfigError(
        f'languages must be two different codes, source first, as in ("en", "es"), not {value!r}.'
    )


def recipe_of(config: PathLike | Recipe, settings: Mapping[str, Any] | None = None) -> Recipe:
    """A shipped recipe's name, a YAML file or a Recipe, with `settings` keyed by `section.key`."""
    if isinstance(config, Recipe):
        return Recipe.from_dict(overridden(asdict(config), settings))
    return load_recipe(_name_or_path(config), settings)


def fine_tuning_of(
    config: PathLike | Recipe, settings: Mapping[str, Any] | None = None
) -> FineTuning | None:
    """As `recipe_of`, for a recipe without a model and a vocabulary. None for any other."""
    return None if isinstance(config, Recipe) else load_fine_tuning(_name_or_path(config), settings)


def _name_or_path(config: PathLike) -> str | Path:
    return str(config) if config in shipped_recipes() else path_of(config, "config")


def pairs_of(data: Data, languages: Languages) -> Sequence[Pair]:
    """Reads `data` once, to its end. Pairs are tidied and skipped just as a file's are."""

    def read(path: Path) -> Iterator[Pair]:
        with reporting(path) as report:
            yield from iter_pairs(path, languages, report=report)

    paths, rows = _paths_or_rows(data)
    if paths:
        return spool_pairs(chain.from_iterable(map(read, paths)))
    return spool_pairs(Pair(source, target) for source, target, _ in _usable(rows))


def translations_of(data: Data, languages: Languages) -> list[Translation]:
    """As `pairs_of`, for a memory: with contexts, and the newest wording of a source last."""
    paths, rows = _paths_or_rows(data)
    if not paths:
        return list(_usable(rows))
    # Read as one corpus, so that dates count from one file to the next.
    return reported(read_translations, Several(tuple(paths)), languages)


def read_terms(path: PathLike, languages: str | Iterable[str]) -> list[Term]:
    """The terms of a TBX file, a table or OmegaT's glossary, for `languages`: source, then target.

    What was skipped, and why, goes to standard error.
    """
    return reported(glossaries.read_terms, path_of(path, "The glossary"), languages_of(languages))


def reported(read: Callable[..., Read], data: Path | Several, languages: Languages) -> Read:
    """Reads `data` with a function such as `read_pairs`, and says what it skipped."""
    with reporting(data) as report:
        return read(data, languages, report=report)


def _paths_or_rows(data: Data) -> tuple[list[Path], Iterable[Any]]:
    if isinstance(data, str | os.PathLike):
        return [path_of(data, "data")], ()
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        raise CorpusError(f"Give a path or (source, target) pairs, not {_described(data)}.")
    tf = sys.modules.get("tensorflow")
    rows = _dataset_rows(data, tf) if tf and isinstance(data, tf.data.Dataset) else iter(data)
    for first in rows:
        if isinstance(first, str | os.PathLike):
            return [path_of(each, "each corpus") for each in (first, *rows)], ()
        return [], chain([first], rows)
    return [], ()


def _dataset_rows(dataset: Any, tf: Any) -> Iterator[Any]:
    """The pairs of a dataset of pairs, or of batches of them."""
    if dataset.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise CorpusError("The dataset repeats for ever. Give it without `repeat()`.")
    spec = dataset.element_spec
    if not (isinstance(spec, tuple) and all(isinstance(each, tf.TensorSpec) for each in spec)):
        yield from dataset.as_numpy_iterator()
        return
    batches = dataset.batch(_MOST_DATASET_ROWS) if spec[0].shape.rank == 0 else dataset
    for columns in batches.as_numpy_iterator():
        yield from [columns] if isinstance(columns[0], bytes) else zip(*columns, strict=True)


def _usable(rows: Iterable[Any]) -> Iterator[Translation]:
    with reporting(_GIVEN) as report:
        for number, row in enumerate(rows, 1):
            translation = _translation(row, f"Pair {number}")
            if translation.source and translation.target:
                report.used += 1
                yield translation
            else:
                report.add(Skip(Reason.BLANK, f"pair {number}"))
        if not report.used:
            raise CorpusError(
                "No pair with text on both sides was given. A generator can be read only once."
            )


def _translation(row: Any, place: str) -> Translation:
    if isinstance(row, Mapping) and {"source", "target"} <= row.keys():  # as in a JSONL corpus
        row = row["source"], row["target"], row.get("context") or ""
    is_row = isinstance(row, Iterable) and not isinstance(row, str | bytes | Mapping | set)
    texts = list(row) if is_row else []
    if len(texts) not in (2, 3):
        found = f"{len(texts)} items" if is_row else _described(row)
        raise CorpusError(f"{place} must be (source, target), not {found}.")
    return Translation(*(_text(text, place) for text in texts))


def _text(value: Any, place: str) -> str:
    if not isinstance(value, str | bytes):
        raise CorpusError(f"{place} must hold strings, not {_described(value)}.")
    try:
        return tidy((value if isinstance(value, bytes) else value.encode()).decode())
    except UnicodeError:
        raise CorpusError(f"{place} is not valid UTF-8 text.") from None


def _described(value: object) -> str:
    return "an empty string" if isinstance(value, str) and not value else type(value).__name__
