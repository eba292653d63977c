"""The layout of an export folder, which `exporting` writes and `runtime` reads."""

import json
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from seq2seq_online.errors import ConfigError, ModelError

FORMAT_VERSION = 1
# A copy of what `status` returns, so that mistakes are found before TensorFlow is imported.
METADATA = Path("assets.extra/metadata.json")
_NEEDED = {"export_id", "languages", "limits", "default_learner", "learners", "xla"}


def check_not_a_pattern(folder: Path) -> None:
    if set("*?[") & set(str(folder)):
        raise ConfigError(
            f"{folder}: TensorFlow reads no weights from a path with *, ? or [. Rename the folder."
        )


def versions(folder: Path) -> dict[int, Path]:
    """The numbered folders, which are what TensorFlow Serving would load."""
    children = folder.iterdir() if folder.is_dir() else ()
    return {int(child.name): child for child in children if child.name.isdecimal()}


@dataclass(frozen=True)
class Export:
    """One version of an exported model."""

    folder: Path
    metadata: dict[str, Any]

    @property
    def languages(self) -> tuple[str, str]:
        source, target = self.metadata["languages"]
        return source, target

    def check_beam_size(self, beam_size: int) -> None:
        most = self.metadata["limits"]["max_beam_size"]
        if not isinstance(beam_size, Integral) or not 1 <= beam_size <= most:
            raise ConfigError(f"The beam size must be between 1 and {most}, not {beam_size!r}.")

    @classmethod
    def find(cls, model: str | Path) -> "Export":
        """`model` is one version, or an export folder, which stands for its newest."""
        folder = Path(model)
        check_not_a_pattern(folder)
        if not (folder / "saved_model.pb").exists():
            numbered = versions(folder)
            if not numbered:
                problem = "holds no exported model" if folder.exists() else "does not exist"
                raise ModelError(f"{folder} {problem}. Give the --export_dir of an `export`.")
            folder = numbered[max(numbered)]
        try:
            metadata = json.loads((folder / METADATA).read_bytes())
            if metadata["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{folder} was made by a newer seq2seq-online. Upgrade this one.")
            if missing := _NEEDED - metadata.keys():
                raise KeyError(missing)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(
                f"{folder / METADATA} is missing or damaged. Copy the whole export again."
            ) from error
        return cls(folder, metadata)
