"""The run folder: what was trained on what, its vocabularies, checkpoints and dev scores."""

import fcntl
import hashlib
import json
import math
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from seq2seq_online.artifact.folder import check_not_a_pattern
from seq2seq_online.config.settings import Recipe
from seq2seq_online.corpus import Pair
from seq2seq_online.errors import ConfigError, ModelError, TrainingError
from seq2seq_online.files import write_atomically
from seq2seq_online.runs.history import History

FORMAT_VERSION = 2
_MANIFEST = "run.json"


@dataclass(frozen=True)
class Run:
    folder: Path
    recipe: Recipe
    languages: tuple[str, str]
    corpus_digest: str
    holds_out: bool = False  # keeps some of the corpus as its dev set
    init_from: Path | None = None  # the run whose vocabulary and weights it starts with

    def __post_init__(self) -> None:
        check_not_a_pattern(self.folder)

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def best(self) -> Path:
        return self.folder / "best"

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    @property
    def curves(self) -> Path:
        return self.folder / "curves.png"

    @property
    def held_out(self) -> Path:
        return self.folder / "held_out.jsonl"

    @property
    def scores(self) -> Path:
        return self.folder / "scores.jsonl"

    @property
    def vocabularies(self) -> tuple[Path, Path]:
        """The source's and the target's: a SentencePiece model, or a list of words."""
        settings = self.recipe.vocabulary
        source, target = ("joint", "joint") if settings.joint else ("source", "target")
        suffix = "spm" if settings.unit == "subwords" else "words.json"
        return self.folder / f"{source}.{suffix}", self.folder / f"{target}.{suffix}"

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
            origin = manifest.get("init_from")
            return cls(
                folder,
                recipe,
                (source, target),
                manifest["corpus_digest"],
                manifest.get("holds_out", False),
                origin and Path(origin),
            )
        except (ValueError, KeyError, TypeError, ConfigError) as error:
            raise ModelError(f"{path} is damaged ({error!r}). Restore it from a backup.") from error

    @classmethod
    def start_or_resume(
        cls,
        folder: Path,
        recipe: Recipe,
        languages: tuple[str, str],
        pairs: Sequence[Pair],
        *,
        hold_out: bool = False,
        init_from: Path | None = None,
        chief: bool = True,
    ) -> "Run":
        """Refuses a folder that holds anything but this very run, or one that never trained.

        A worker that is not the `chief` writes nothing, and comes only once the chief has been.
        """
        origin = init_from and init_from.resolve()
        run = cls(folder, recipe, languages, _digest(pairs), hold_out, origin)
        if not chief and not (folder / _MANIFEST).exists():
            raise TrainingError(f"{folder} lacks the chief's files. Share it among all workers.")
        if (folder / _MANIFEST).exists():
            earlier = cls.open(folder)
            if earlier.has_checkpoint() or not chief:
                earlier._check_same(run)
                return earlier
        elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise TrainingError(f"{folder} is in use and is not a run. Choose another --run_dir.")
        if init_from:
            run._check_continues(cls.open(init_from))
        shutil.rmtree(run.best, ignore_errors=True)  # of a try that died before its checkpoint
        manifest = {
            "format_version": FORMAT_VERSION,
            "languages": languages,
            "corpus_digest": run.corpus_digest,
            "holds_out": hold_out,
            "init_from": origin and str(origin),
            "recipe": asdict(recipe),
        }
        with write_atomically(folder / _MANIFEST) as file:
            file.write(json.dumps(manifest, indent=2).encode() + b"\n")
        return run

    def has_checkpoint(self) -> bool:
        return (self.checkpoints / "checkpoint").exists()  # written after the data it names

    def check_trained(self, best: bool = False) -> None:
        if not self.has_checkpoint():
            raise ModelError(f"{self.folder} has no checkpoint yet. Run `train` on it again.")
        if best and not (self.best / "checkpoint").exists():
            raise ModelError(f"{self.folder} has scored no pass on dev, so none is its best.")

    def origin(self, best: bool = False) -> dict[str, Any]:
        """Where the newest weights came from, or the `best`. It names no path of this machine."""
        self.check_trained(best)
        step = _newest_step(self.best if best else self.checkpoints)
        history, settings = History(self.scores, step), self.recipe.training
        scores = next((each for each in history.passes if each["step"] == step), {})
        is_early = scores.get("pass", math.inf) < math.ceil(settings.passes)
        if not best and is_early and history.has_stalled(settings.patience):
            scores = history.best() or scores  # an early stop went back to these weights
        return {
            "run": self.folder.resolve().name,
            "step": scores.get("step", step),
            "corpus_digest": self.corpus_digest,
            "dev_bleu": scores.get("dev_bleu"),
        }

    def _changed(self, wanted: "Run") -> list[tuple[str, object, object]]:
        """Each setting that differs, with this run's value and the wanted one."""
        before, after = self.recipe.flat(), wanted.recipe.flat()
        return [(key, old, after[key]) for key, old in before.items() if after.get(key, old) != old]

    def _changes(self, wanted: "Run", prefixes: tuple[str, ...] = ("",)) -> list[str]:
        changes = [
            f"{key} was {old} and is now {new}"
            for key, old, new in self._changed(wanted)
            if key.startswith(prefixes)
        ]
        if self.languages != wanted.languages:
            changes.append(f"the languages were {','.join(self.languages)}")
        return changes

    def _check_continues(self, origin: "Run") -> None:
        origin.check_trained()
        changes = origin._changes(self, ("model.", "vocabulary."))
        if changes := [change for change in changes if "model_parallel" not in change]:
            raise TrainingError(
                f"--init_from={origin.folder} has another model: {'; '.join(changes)}. "
                "Keep its model, vocabulary and languages."
            )

    def _check_same(self, wanted: "Run") -> None:
        changes = self._changes(wanted)
        if self.languages == wanted.languages and self.corpus_digest != wanted.corpus_digest:
            changes.append("the training corpus has changed")
        if wanted.init_from not in (None, self.init_from):
            if not self.init_from:
                changes.append("it was started without --init_from")
            elif self.init_from.exists():  # or else it has only been moved
                changes.append(f"it was started from {self.init_from}")
        if changes:
            # A shipped recipe may have been tuned since, so the same command need not be enough.
            flags = (f"--set={key}={json.dumps(old)}" for key, old, _ in self._changed(wanted))
            how = f" ({restoring})" if (restoring := shlex.join(flags)) else ""
            raise TrainingError(
                f"{self.folder} holds another run: {'; '.join(changes)}. "
                f"Resume it as it was started{how}, or choose a new --run_dir."
            )


def check_ensemble(runs: Sequence[Run]) -> None:
    """Members must read and write text alike. Their vocabularies are compared once loaded."""
    first = runs[0]
    for run in runs[1:]:
        ours, theirs = first.recipe.spans, run.recipe.spans
        if run.languages != first.languages:
            problem = "languages"
        elif (ours.enabled, ours.patterns) != (theirs.enabled, theirs.patterns):
            problem = "protected spans"
        else:
            continue
        raise ModelError(
            f"{first.folder} and {run.folder} have different {problem}, so they form no ensemble."
        )


@contextmanager
def sole_trainer(folder: Path) -> Iterator[None]:
    """Holds `folder` for one `train`. A second would mix its vocabulary with these weights."""
    folder.mkdir(0o700, parents=True, exist_ok=True)  # it will hold some of the corpus
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TrainingError(f"{folder} is being trained. Wait, or use another.") from None
        yield
    finally:
        os.close(descriptor)


def _newest_step(folder: Path) -> int:
    """From the list that TensorFlow keeps there, whose first line names the newest checkpoint."""
    named = re.match(rb'model_checkpoint_path: ".*-(\d+)"', (folder / "checkpoint").read_bytes())
    if not named:
        raise ModelError(f"The newest checkpoint in {folder} is damaged. Restore it from a backup.")
    return int(named[1])


def _digest(pairs: Sequence[Pair]) -> str:
    digest = hashlib.sha256()
    for pair in pairs:
        digest.update(json.dumps(pair).encode())
    return digest.hexdigest()
