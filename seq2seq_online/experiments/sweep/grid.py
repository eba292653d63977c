"""A grid file: which learners to try, with which settings, on which tasks."""

import itertools
import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from seq2seq_online.artifact.folder import Export
from seq2seq_online.config.validation import (
    at_least,
    between,
    build,
    check_names,
    field_names,
    parse_yaml,
)
from seq2seq_online.corpus import Pair, read_pairs, reporting
from seq2seq_online.errors import ConfigError
from seq2seq_online.runtime.learner_choice import LearnerChoice, check_learners

_SHIPPED = Path(__file__).parents[2] / "recipes/sweeps"
_MOST_CELLS = 10_000
_LENGTHS = ("dev_segments", "test_segments")  # the limits that a task may set for itself
_TASK_NAME = re.compile(r"[^\W\d_][\w .-]{0,59}")  # it names a folder, and stands in tables

Axes = dict[str, list[Any]]  # the values to try for each setting


@dataclass(frozen=True, kw_only=True)
class Limits:
    """0 turns each off."""

    dev_segments: int = at_least(0, 0)
    test_segments: int = at_least(0, 0)
    max_ms: float = at_least(0, 0.0)  # mean time to translate and learn a segment
    diverged_below: float = between(0.0, 1.0, 0.5)  # share of the static system's chrF


class TaskPaths(NamedTuple):
    model: Path
    dev: Path
    test: Path


class _Plan(NamedTuple):
    """A task as it is written, before any file is read."""

    paths: TaskPaths
    learners: dict[str, Axes]
    limits: Limits


@dataclass(frozen=True)
class Task:
    name: str
    export: Export
    dev: list[Pair]
    test: list[Pair]
    choices: list[LearnerChoice]


@dataclass(frozen=True)
class Grid:
    tasks: list[Task]
    limits: Limits


def shipped_grids() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.yaml"))


def load_grid(
    name_or_path: str, task: TaskPaths | None = None, overrides: Mapping[str, Any] | None = None
) -> Grid:
    """Reads and checks everything, models and corpora too. `task` replaces the file's tasks."""
    overrides = dict(overrides or {})
    build(Limits, overrides)  # so that a mistake here is not laid to the file
    path, sections = _read(name_or_path)
    with _within(name_or_path):
        check_names(sections, ["learners", "tasks", *field_names(Limits)], "key")
        learners, tasks = _learners(sections.pop("learners", None)), sections.pop("tasks", None)
        limits = build(Limits, sections | overrides)
        if task:
            return Grid([_task("", task, learners, limits)], limits)
        plans = _listed_tasks(tasks, path.parent, learners, limits).items()
        return Grid(
            [_task(n, p.paths, p.learners, replace(p.limits, **overrides)) for n, p in plans],
            limits,
        )


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{place}: {error}") from error


def _read(name_or_path: str) -> tuple[Path, dict[str, Any]]:
    shipped = name_or_path in shipped_grids()
    path = _SHIPPED / f"{name_or_path}.yaml" if shipped else _path(name_or_path)
    if not path.is_file():
        names = ", ".join(shipped_grids())
        raise ConfigError(f"{name_or_path} is neither a file nor a shipped grid ({names}).")
    sections = parse_yaml(path.read_bytes(), name_or_path)
    if not isinstance(sections, dict):
        raise ConfigError(f"{name_or_path}: a grid is `key: value` lines, `learners:` among them.")
    return path, sections


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 (which fails on an unknown user)


def _learners(section: Any) -> dict[str, Axes]:
    if section in shipped_grids():
        section = _read(section)[1]["learners"]
    if not section or not isinstance(section, dict):
        raise ConfigError(
            "give `learners:` and under it lines such as `sgd: {learning_rate: [0.1, 0.2]}`, "
            f"or name a shipped grid there ({', '.join(shipped_grids())})."
        )
    learners = {}
    for name, settings in section.items():
        if not (name and isinstance(settings, dict | None)):
            raise ConfigError(f"learners.{name} must hold lines such as `iterations: [1, 3]`.")
        axes = {key: v if isinstance(v, list) else [v] for key, v in (settings or {}).items()}
        if empty := [key for key, values in axes.items() if not values]:
            raise ConfigError(f"learners.{name}.{empty[0]} is empty. Give it a value.")
        learners[name] = axes
    cells = sum(math.prod(map(len, axes.values())) for axes in learners.values())
    if cells > _MOST_CELLS:
        raise ConfigError(f"the grid has {cells:,} cells. Keep it to {_MOST_CELLS:,}.")
    return learners


def _listed_tasks(
    section: Any, folder: Path, learners: dict[str, Axes], limits: Limits
) -> dict[str, _Plan]:
    """`learners` and `limits` are for the tasks that have none of their own."""
    if not section or not isinstance(section, dict):
        raise ConfigError(
            "there is no task. Give --model, --dev and --test, or add `tasks:` and under it "
            "lines such as `manuals: {model: …, dev: …, test: …}`."
        )
    tasks = {}
    for name, paths in section.items():
        if not (isinstance(name, str) and _TASK_NAME.fullmatch(name)):
            raise ConfigError(
                f"{name!r} cannot name a task. Start with a letter, and use up to 60 letters, "
                "digits, spaces, dots, hyphens and underscores."
            )
        paths = dict(paths) if isinstance(paths, dict) else {}  # YAML's aliases share theirs
        check_names(paths, [*TaskPaths._fields, "learners", *_LENGTHS], "key", f"tasks.{name}.")
        with _within(f"tasks.{name}"):
            own = _learners(paths.pop("learners")) if "learners" in paths else learners
            lengths = {key: paths.pop(key, getattr(limits, key)) for key in _LENGTHS}
            own_limits = build(Limits, vars(limits) | lengths)
        for key in TaskPaths._fields:
            if not (paths.get(key) and isinstance(paths[key], str)):
                raise ConfigError(f"tasks.{name}.{key} must be a path, not {paths.get(key)!r}.")
        found = TaskPaths(**{key: folder / _path(text) for key, text in paths.items()})
        tasks[name] = _Plan(found, own, own_limits)
    return tasks


def _task(name: str, paths: TaskPaths, learners: dict[str, Axes], limits: Limits) -> Task:
    export = Export.find(paths.model)
    check_learners(export, learners)
    choices = {}
    for learner, axes in learners.items():
        with _within(f"learners.{learner}, for {export.folder}"):
            for values in itertools.product(*axes.values()):
                choice = LearnerChoice.of(export, learner, dict(zip(axes, values, strict=True)))
                choices[repr(choice)] = choice  # a value given twice is run once
    dev = _document(paths.dev, export)[: limits.dev_segments or None]
    test = _document(paths.test, export)[: limits.test_segments or None]
    return Task(name or "-".join(export.languages), export, dev, test, list(choices.values()))


def _document(data: Path, export: Export) -> list[Pair]:
    with reporting(data) as report:
        return read_pairs(data, export.languages, report=report)
