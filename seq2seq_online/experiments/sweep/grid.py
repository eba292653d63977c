"""A grid file: which learners to try, with which settings, on which tasks."""

import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from seq2seq_online.api.data import reported
from seq2seq_online.artifact.folder import Export
from seq2seq_online.config.validation import (
    at_least,
    between,
    build,
    check_names,
    field_names,
    read_named,
    shipped_names,
    within,
)
from seq2seq_online.corpus import Pair, read_pairs
from seq2seq_online.errors import ConfigError
from seq2seq_online.files import expand_home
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
    return shipped_names(_SHIPPED)


def load_grid(
    name_or_path: str, task: TaskPaths | None = None, overrides: Mapping[str, Any] | None = None
) -> Grid:
    """Reads and checks everything, models and corpora too. `task` replaces the file's tasks."""
    overrides = dict(overrides or {})
    build(Limits, overrides)  # so that a mistake here is not laid to the file
    path, sections = _read(name_or_path)
    with within(name_or_path):
        check_names(sections, ["learners", "tasks", *field_names(Limits)], "key")
        learners, tasks = _learners(sections.pop("learners", None)), sections.pop("tasks", None)
        limits = build(Limits, sections | overrides)
        if task:
            return Grid([_task("", task, learners, limits)], limits)
        listed = _listed_tasks(tasks, path.parent, learners, limits)
        return Grid(
            [
                _task(name, paths, own_learners, replace(own_limits, **overrides))
                for name, paths, own_learners, own_limits in listed
            ],
            limits,
        )


def _read(name_or_path: str) -> tuple[Path, dict[str, Any]]:
    given = name_or_path if name_or_path in shipped_grids() else expand_home(name_or_path)
    path, sections = read_named(given, _SHIPPED, "grid")
    if not isinstance(sections, dict):
        raise ConfigError(f"{name_or_path}: a grid is `key: value` lines, `learners:` among them.")
    return path, sections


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
) -> list[tuple[str, TaskPaths, dict[str, Axes], Limits]]:
    """Each task's name, paths, learners and limits. Those given here are the defaults."""
    if not section or not isinstance(section, dict):
        raise ConfigError(
            "there is no task. Give --model, --dev and --test, or add `tasks:` and under it "
            "lines such as `manuals: {model: …, dev: …, test: …}`."
        )
    tasks = []
    for name, paths in section.items():
        if not (isinstance(name, str) and _TASK_NAME.fullmatch(name)):
            raise ConfigError(
                f"{name!r} cannot name a task. Start with a letter, and use up to 60 letters, "
                "digits, spaces, dots, hyphens and underscores."
            )
        paths = dict(paths) if isinstance(paths, dict) else {}  # YAML's aliases share theirs
        check_names(paths, [*TaskPaths._fields, "learners", *_LENGTHS], "key", f"tasks.{name}.")
        with within(f"tasks.{name}"):
            own = _learners(paths.pop("learners")) if "learners" in paths else learners
            lengths = {key: paths.pop(key, getattr(limits, key)) for key in _LENGTHS}
            own_limits = build(Limits, vars(limits) | lengths)
        for key in TaskPaths._fields:
            if not (paths.get(key) and isinstance(paths[key], str)):
                raise ConfigError(f"tasks.{name}.{key} must be a path, not {paths.get(key)!r}.")
        found = TaskPaths(**{key: folder / expand_home(text) for key, text in paths.items()})
        tasks.append((name, found, own, own_limits))
    return tasks


def _task(name: str, paths: TaskPaths, learners: dict[str, Axes], limits: Limits) -> Task:
    export = Export.find(paths.model)
    check_learners(export, learners)
    choices = {}
    for learner, axes in learners.items():
        with within(f"learners.{learner}, for {export.folder}"):
            for values in itertools.product(*axes.values()):
                choice = LearnerChoice.of(export, learner, dict(zip(axes, values, strict=True)))
                choices[repr(choice)] = choice  # a value given twice is run once
    dev = reported(read_pairs, paths.dev, export.languages)[: limits.dev_segments or None]
    test = reported(read_pairs, paths.test, export.languages)[: limits.test_segments or None]
    return Task(name or "-".join(export.languages), export, dev, test, list(choices.values()))
