"""A model's own configuration, with each value checked as it is taken."""

from collections.abc import Mapping
from typing import Any

from seq2seq_online.config.settings import TransformerSettings
from seq2seq_online.config.validation import build
from seq2seq_online.errors import ConfigError
from seq2seq_online.pretrained.sources import ModelFiles


class Configuration:
    def __init__(self, files: ModelFiles, file: str, values: Mapping[str, Any]) -> None:
        self._files = files
        self._file = file
        self._values = values

    def get(self, key: str, default: Any = None) -> Any:
        value = self._values.get(key)
        return default if value is None else value

    def count(self, key: str, default: int | None = None) -> int:
        value = self.get(key, default)
        if type(value) is not int or value < 1:
            raise self._files.damaged(self._file, f"{key} should be a count, and is {value!r}")
        return value

    def heads(self, key: str, width: int) -> int:
        """For a model whose heads share out its width."""
        heads = self.count(key)
        if width % heads:
            raise self._files.damaged(self._file, f"{heads} heads cannot share a width of {width}")
        return heads

    def row(self, key: str, rows: int, default: int | None = None) -> int:
        value = self.get(key, default)
        if type(value) is not int or not 0 <= value < rows:
            raise self._files.damaged(self._file, f"{key} should be below {rows}, and is {value!r}")
        return value

    def choose(self, key: str, meanings: Mapping[str, Any], default: str | None = None) -> Any:
        value = self.get(key, default)
        if not isinstance(value, str) or value not in meanings:
            raise self._files.unsupported(f"its {key} is {value!r}")
        return meanings[value]

    def require(self, expected: Mapping[str, Any], *, stated: bool = False) -> None:
        """Refuses any other value for these keys. Unless `stated`, they may be left out."""
        for key, value in expected.items():
            if self.get(key, None if stated else value) != value:
                raise self._files.unsupported(f"its {key} is {self.get(key)!r}")

    def settings(self, **values: Any) -> TransformerSettings:
        try:
            return build(TransformerSettings, {"architecture": "transformer", **values})
        except ConfigError as error:
            raise self._files.damaged(self._file, str(error).rstrip(".")) from error
