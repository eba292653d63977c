"""The run folder: what was trained on what, its vocabularies, checkpoints and dev scores."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from seq2seq_online.config import Recipe
from seq2seq_online.corpus import Pair, write_atomically
from seq2seq_online.errors import ConfigError, ModelError, TrainingError
from seq2seq_online.export_folder import check_not_a_pattern

FORMAT_VERSION = 1
_MANIFEST = "run.json"


@dataclass(frozen=True)
class Run:
    folder: Path
    recipe: Recipe
    languages: tuple[str, str]
    corpus_digest: str

    def __post_init__(self) -> None:
        check_not_a_pattern(self.folder)

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def scores(self) -> Path:
        return self.folder / "scores.jsonl"

    @property
    def vocabularies(self) -> tuple[Path, Path]:
        """The source's and the target's SentencePiece model."""
        if self.recipe.vocabulary.joint:
            return self.folder / "joint.spm", self.folder / "joint.spm"
        return self.folder / "source.spm", self.folder / "target.spm"

    @classmethod
    def open(cls, folder: Path) -> "Run":
        path = folder / _MANIFEST
        if not path.is_file():
            raise ModelError(f"{folder} holds no {_MANIFEST}. Give the --run_dir of a `train`.")
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{folder} was made by a newer seq2seq-online. Upgrade this one.")
            source, target = manifest["languages"]
            recipe = Recipe.from_dict(manifest["recipe"])
            return cls(folder, recipe, (source, target), manifest["corpus_digest"])
        except (ValueError, KeyError, TypeError, ConfigError) as error:
            raise ModelError(f"{path} is damaged ({error!r}). Restore it from a backup.") from error

    @classmethod
    def start_or_resume(
        cls, folder: Path, recipe: Recipe, languages: tuple[str, str], pairs: Sequence[Pair]
    ) -> "Run":
        """Refuses a folder that holds anything but this very run, or one that never trained."""
        run = cls(folder, recipe, languages, _digest(pairs))
        if (folder / _MANIFEST).exists():
            earlier = cls.open(folder)
            if earlier.has_checkpoint():
                earlier._check_same(run)
                return earlier
        elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise TrainingError(f"{folder} is in use and is not a run. Choose another --run_dir.")
        manifest = {
            "format_version": FORMAT_VERSION,
            "languages": languages,
            "corpus_digest": run.corpus_digest,
            "recipe": asdict(recipe),
        }
        with write_atomically(folder / _MANIFEST) as file:
            file.write(json.dumps(manifest, indent=2).encode() + b"\n")
        return run

    def has_checkpoint(self) -> bool:
        return (self.checkpoints / "checkpoint").exists()  # written after the data it names

    def check_trained(self) -> None:
        if not self.has_checkpoint():
            raise ModelError(f"{self.folder} has no checkpoint yet. Run `train` on it again.")

    def _check_same(self, wanted: "Run") -> None:
        before, after = self.recipe.flat(), wanted.recipe.flat()
        changes = [
            f"{key} was {before[key]} and is now {after[key]}"
            for key in before
            if key in after and before[key] != after[key]
        ]
        if self.languages != wanted.languages:
            changes.append(f"the languages were {','.join(self.languages)}")
        elif self.corpus_digest != wanted.corpus_digest:
            changes.append("the training corpus has changed")
        if changes:
            raise TrainingError(
                f"{self.folder} holds another run: {'; '.join(changes)}. "
                "Resume it as it was started, or choose a new --run_dir."
            )


@contextmanager
def sole_trainer(folder: Path) -> Iterator[None]:
    """Holds `folder` for one `train`. A second would mix its vocabulary with these weights."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TrainingError(f"{folder} is being trained. Wait, or use another.") from None
        yield
    finally:
        os.close(descriptor)


def _digest(pairs: Sequence[Pair]) -> str:
    digest = hashlib.sha256()
    for pair in pairs:
        digest.update(json.dumps(pair).encode())
    return digest.hexdigest()
