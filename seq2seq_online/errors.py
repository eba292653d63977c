"""The errors that a caller can cause. Each message names the cause, the place and the cure."""

import warnings
from collections.abc import Iterable


class Error(Exception):
    """A mistake in what the caller supplied, as opposed to a fault in this package."""


class ConfigError(Error):
    """A recipe, a setting or a flag is wrong."""


class CorpusError(Error):
    """A file of text is missing or cannot be read as it stands."""


class OtherFormatError(CorpusError):
    """A file has a format's extension and is something else, as TypeScript has Qt's."""


class ModelError(Error):
    """A run or an export is missing, damaged, or not fit for what was asked of it."""


class TrainingError(Error):
    """Training cannot start or go on."""


class StateError(Error):
    """A state folder is in use, cannot be written, is damaged, or belongs to another model."""


class UnknownEditError(Error):
    """No edit that the model holds has this id."""


class UnavailableError(Error):
    """The server cannot be reached, or did not answer in time. An update may have been applied."""


class RefusedError(Error):
    """The model refused a call and changed nothing. `code` is the contract's stable name."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(code, reason)
        self.code = code
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.code}: {self.reason}"


class TruncationWarning(UserWarning):
    """A source, or its translation, was cut at one of the export's limits."""


def warn_if_cut(truncated: Iterable[bool]) -> None:
    """Warns the caller of the function that calls this, if any of its segments was cut."""
    if cut := [index for index, is_cut in enumerate(truncated) if is_cut]:
        message = f"The segments at {cut} were cut at a limit. Send shorter ones."
        warnings.warn(message, TruncationWarning, stacklevel=3)
