"""Frozen, typed settings from YAML mappings and `KEY=VALUE` overrides.

@dataclass(frozen=True)
class Search:
    beam: int = between(1, 64, default=5)

build(Search, {"beam": 8})   # Search(beam=8)
build(Search, {"beam": 0})   # ConfigError: beam must be between 1 and 64, not 0.
build(Search, {"bean": 8})   # ConfigError: unknown setting bean. Did you mean beam?
"""

import dataclasses
import difflib
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml

from seq2seq_online.errors import ConfigError

Settings = TypeVar("Settings")

Texts = tuple[str, ...]
Amount = int | float  # a whole number stays one

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_LARGEST_INT = 2**31 - 1  # settings end up in int32 tensors


class _Loader(yaml.SafeLoader):
    """Refuses a key that is given twice, where PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                problem = f"{key.value} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


# YAML 1.1 takes `1e-3` for text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?[\d.]+[eE][-+]?\d+$"), list("-+.0123456789")
)


def _checked(default: Any, accepts: Callable[[Any], bool], expected: str) -> Any:
    return dataclasses.field(default=default, metadata={"accepts": accepts, "expected": expected})


def at_least(minimum: float, default: Any = dataclasses.MISSING) -> Any:
    return _checked(default, lambda value: value >= minimum, f"at least {minimum}")


def between(minimum: float, maximum: float, default: Any = dataclasses.MISSING) -> Any:
    expected = f"between {minimum} and {maximum}"
    return _checked(default, lambda value: minimum <= value <= maximum, expected)


def one_of(*choices: str) -> Any:
    """A choice among names; the first is the default."""
    return _checked(choices[0], lambda value: value in choices, f"one of {', '.join(choices)}")


def parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{origin}, line {mark.line + 1}" if mark else origin
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise ConfigError(f"{place}: not valid YAML ({problem}).") from error


def shipped_names(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.yaml"))


def read_named(name_or_path: str | Path, shipped: Path, kind: str) -> tuple[Path, Any]:
    """The path and content of a YAML file, or of the one with that name in `shipped`."""
    names = shipped_names(shipped)
    path = shipped / f"{name_or_path}.yaml" if name_or_path in names else Path(name_or_path)
    if not path.is_file():
        raise ConfigError(
            f"{name_or_path} is neither a file nor a shipped {kind} ({', '.join(names)})."
        )
    return path, parse_yaml(path.read_bytes(), str(name_or_path))


@contextmanager
def within(place: str | Path) -> Iterator[None]:
    """Puts `place` before the message of any ConfigError."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{place}: {error}") from error


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Reads `KEY=VALUE` strings, each value as YAML."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not key or not equals:
            raise ConfigError(f"--set={assignment}: write it as --set=KEY=VALUE.")
        key, parsed = key.strip(), parse_yaml(value, f"--set={assignment}")
        if overrides.setdefault(key, parsed) is not parsed and overrides[key] != parsed:
            raise ConfigError(f"--set gives {key} twice, as {overrides[key]} and as {value}.")
    return overrides


def check_names(given: Iterable[Any], known: Iterable[str], kind: str, prefix: str = "") -> None:
    """Refuses the first of `given` that is not `known`, and offers the nearest or all."""
    known = list(known)
    for name in given:
        if name not in known:
            nearest = difflib.get_close_matches(str(name), known, n=1)
            cure = f"Did you mean {nearest[0]}?" if nearest else f"Use one of {', '.join(known)}."
            raise ConfigError(f"unknown {kind} {prefix}{name}. {cure}")


def field_names(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def build(kind: type[Settings], values: Mapping[str, Any], prefix: str = "") -> Settings:
    """Makes the flat dataclass `kind`, naming any unknown key, missing key or bad value."""
    check_names(values, field_names(kind), "setting", prefix)
    accepted = {}
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        if field.name in values:
            accepted[field.name] = _accept(field, values[field.name], prefix + field.name)
        elif field.default is dataclasses.MISSING:
            raise ConfigError(f"the setting {prefix}{field.name} is missing.")
    return kind(**accepted)


def _accept(field: dataclasses.Field[Any], value: Any, key: str) -> Any:
    if field.type is Texts:
        if not isinstance(value, list | tuple) or not all(isinstance(v, str) for v in value):
            raise ConfigError(f"{key} must be a list of texts, as in ['a', 'b'], not {value!r}.")
        return tuple(value)
    kinds: tuple[Any, ...] = get_args(field.type) or (field.type,)
    if isinstance(value, Real) and not isinstance(value, bool):  # NumPy's numbers too
        if isinstance(value, Integral) and abs(int(value)) > _LARGEST_INT:
            raise ConfigError(f"{key} is too large: {value}.")
        value = int(value) if isinstance(value, Integral) and int in kinds else float(value)
    if type(value) not in kinds or (type(value) is float and not math.isfinite(value)):
        raise ConfigError(f"{key} must be {_KINDS[kinds[-1]]}, not {value!r}.")
    if field.metadata and not field.metadata["accepts"](value):
        raise ConfigError(f"{key} must be {field.metadata['expected']}, not {value!r}.")
    return value
