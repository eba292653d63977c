"""Checks what a caller gives a Translator, so that a mistake is named before any work is done."""

from collections.abc import Iterable
from numbers import Integral

from seq2seq_online.errors import ConfigError
from seq2seq_online.runtime.state.journal import Texts


def as_id(value: object) -> str:
    """A segment's number serves as well as its name."""
    return storable(str(value), "id")


def storable(text: str, name: str) -> str:
    """For what is journalled, though the model may never see it to refuse it."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ConfigError(f"The {name} {text!r} is not valid text.") from None
    return text


def check_count(value: int | None, name: str, least: int) -> None:
    if value is not None and not (isinstance(value, Integral) and value >= least):
        raise ConfigError(f"{name} must be a whole number, at least {least}, not {value!r}.")


def as_pair(value: Iterable[str]) -> Texts:
    texts = as_texts(value, "each pair")
    if len(texts) not in (2, 3):
        raise ConfigError(
            f"Each pair must be a source, a target and perhaps a context, not {len(texts)} strings."
        )
    return texts[0], texts[1], storable("".join(texts[2:]), "context")


def as_texts(values: Iterable[str], name: str, beside: list[str] | None = None) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ConfigError(f"{name} must be a list of strings, not {type(values).__name__}.")
    texts = list(values)
    for text in texts:
        if not isinstance(text, str):
            raise ConfigError(f"{name} must be strings, not {type(text).__name__}.")
    if beside is not None and len(texts) != len(beside):
        raise ConfigError(f"There are {len(beside)} sources but {len(texts)} {name}.")
    return texts
