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
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from seq2seq_online.artifact.folder import check_not_a_pattern, folder_to_fill
from seq2seq_online.config.settings import Recipe
from seq2seq_online.corpus import Pair
from seq2seq_online.errors import ConfigError, ModelError, TrainingError
from seq2seq_online.files import write_atomically
from seq2seq_online.runs.history import WENT_BACK_TO, History

FORMAT_VERSION = 4
_MANIFEST = "run.json"
# Settings that may change when a run resumes, since its batches and its checkpoints stay valid.
_FREE_TO_CHANGE = {
    "model.model_parallel",
    "training.accumulation",
    "training.checkpoint_steps",
    "training.dev_steps",
    "training.mixed_precision",
    "training.patience",
    "training.xla",
}


class Part(NamedTuple):
    """One of the corpora that a run mixes."""

    size: int  # in pairs
    weight: float  # how many times a pass sees each


@dataclass(frozen=True)
class Run:
    folder: Path
    recipe: Recipe
    languages: tuple[str, str]
    corpus_digest: str
    holds_out: bool = False  # keeps some of the corpus as its dev set
    init_from: Path | None = None  # the run whose vocabulary and weights it starts with
    corpus_paths: tuple[Path, ...] = ()  # where the corpus was last read, if it is all in files
    mix: tuple[Part, ...] = ()  # none if every pair has weight 1
    patience_from: int = 0  # the step at which it was last given more passes, or another patience
    imported_from: str | None = None  # its --pretrained: a name, or an absolute path
    # The name, revision and licence of that model, or of the one behind `init_from`.
    pretrained: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        check_not_a_pattern(self.folder)

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def best(self) -> Path:
        return self.folder / "best"

    @property
    def start(self) -> Path:
        """The pretrained weights, until the first checkpoint."""
        return self.folder / "start"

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
    def dev(self) -> Path:
        return self.folder / "dev.jsonl"

    @property
    def scores(self) -> Path:
        return self.folder / "scores.jsonl"

    @property
    def vocabularies(self) -> tuple[Path, Path]:
        """The source's and the target's: a SentencePiece model, or a list of words."""
        settings = self.recipe.vocabulary
        source, target = ("joint", "joint") if settings.joint else ("source", "target")
        suffix = "words.json" if settings.unit == "words" else "spm"
        return self.folder / f"{source}.{suffix}", self.folder / f"{target}.{suffix}"

    @classmethod
    def find(cls, folder: Path) -> "Run | None":
        return cls.open(folder) if (folder / _MANIFEST).exists() else None

    @classmethod
    def of_chief(cls, folder: Path) -> "Run":
        if not (folder / _MANIFEST).exists():
            raise TrainingError(f"{folder} lacks the chief's files. Share it among all workers.")
        return cls.open(folder)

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
            if manifest["format_version"] < 4:
                recipe = recipe.without_number_marks()
            origin = manifest.get("init_from")
            return cls(
                folder,
                recipe,
                (source, target),
                manifest["corpus_digest"],
                manifest.get("holds_out", False),
                origin and Path(origin),
                tuple(map(Path, manifest.get("corpus_paths", ()))),
                tuple(Part(**part) for part in manifest.get("mix", ())),
                manifest.get("patience_from", 0),
                manifest.get("imported_from"),
                manifest.get("pretrained"),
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
        corpus_paths: tuple[Path, ...] = (),
        mix: tuple[Part, ...] = (),
        imported_from: str | None = None,
        pretrained: dict[str, Any] | None = None,
    ) -> "Run":
        """Refuses a folder that holds anything but this very run, or one that never trained.

        A worker that is not the `chief` writes nothing, and comes only once the chief has been.
        """
        origin = init_from and init_from.resolve()
        earlier = cls.find(folder) if chief else cls.of_chief(folder)
        resumes = earlier and (earlier.has_checkpoint() or not chief)
        begun = earlier if resumes else init_from and cls.open(init_from)
        if begun and not begun.recipe.spans.marks_numbers:  # its weights have never seen them
            recipe = recipe.without_number_marks()
        run = cls(folder, recipe, languages, _digest(pairs), hold_out, origin, corpus_paths, mix)
        run = replace(run, imported_from=imported_from, pretrained=pretrained)
        if earlier and resumes:
            earlier._check_same(run)
            return earlier._resumed_as(run) if chief else earlier
        check_run_dir(folder)
        if init_from:
            run._check_continues(before := cls.open(init_from))
            run = replace(run, pretrained=before.pretrained)
        if earlier and (earlier.pretrained, earlier.languages) != (pretrained, languages):
            run.drop_start()
        shutil.rmtree(run.best, ignore_errors=True)  # of a try that died before its checkpoint
        run.dev.unlink(missing_ok=True)
        run._write_manifest()
        return run

    def how_to_resume(self) -> str:
        if not self.corpus_paths:
            return "call `train` again with the same data and run_dir."
        return shlex.join(["seq2seq-online", "train", f"--run_dir={self.folder}"])

    def write_vocabularies(self, vocabularies: Sequence[bytes]) -> None:
        for path, vocabulary in dict(zip(self.vocabularies, vocabularies, strict=True)).items():
            with write_atomically(path) as file:
                file.write(vocabulary)

    def write_held_out(self, pairs: Sequence[Pair]) -> None:
        _write_pairs(pairs, self.held_out)

    def write_dev(self, pairs: Sequence[Pair]) -> None:
        """Keeps the dev set that the run was given, for a resumption that names none."""
        _write_pairs(pairs, self.dev)

    def read_dev(self) -> list[Pair]:
        lines = self.dev.read_bytes().splitlines() if self.dev.exists() else []
        try:
            return [Pair(**json.loads(line)) for line in lines]
        except (ValueError, TypeError) as error:
            raise ModelError(f"{self.dev} is damaged. Give --dev again.") from error

    def has_checkpoint(self) -> bool:
        return (self.checkpoints / "checkpoint").exists()  # written after the data it names

    def has_start(self) -> bool:
        return (self.start / "checkpoint").exists()

    def drop_start(self) -> None:
        shutil.rmtree(self.start, ignore_errors=True)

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
        scores = history.at(step) or {"step": step}
        is_early = scores.get("pass", math.inf) < math.ceil(settings.passes)
        if not best and WENT_BACK_TO in scores:
            scores = history.at(scores[WENT_BACK_TO])
        elif not best and is_early and history.has_stalled(settings.patience, self.patience_from):
            scores = history.best() or scores  # an early stop went back to these weights
        return {
            "run": self.folder.resolve().name,
            "step": scores.get("step"),
            "corpus_digest": self.corpus_digest,
            "dev_bleu": scores.get("dev_bleu"),
        } | ({"pretrained": self.pretrained} if self.pretrained else {})

    def _write_manifest(self) -> None:
        manifest = {
            "format_version": FORMAT_VERSION,
            "languages": self.languages,
            "corpus_digest": self.corpus_digest,
            "corpus_paths": list(map(str, self.corpus_paths)),
            "mix": [part._asdict() for part in self.mix],
            "holds_out": self.holds_out,
            "init_from": self.init_from and str(self.init_from),
            "imported_from": self.imported_from,
            "pretrained": self.pretrained,
            "patience_from": self.patience_from,
            "recipe": asdict(self.recipe),
        }
        with write_atomically(self.folder / _MANIFEST) as file:
            file.write(json.dumps(manifest, indent=2).encode() + b"\n")

    def _resumed_as(self, wanted: "Run") -> "Run":
        paths = wanted.corpus_paths or self.corpus_paths
        run = replace(self, recipe=wanted.recipe, corpus_paths=paths)
        old, new = self.recipe.training, wanted.recipe.training
        if (old.passes, old.patience) != (new.passes, new.patience):  # or it might stop at once
            run = replace(run, patience_from=_newest_step(self.checkpoints))
        run._write_manifest()
        return run

    def _changed(self, wanted: "Run") -> list[tuple[str, object, object]]:
        """Each setting that differs and must not, with this run's value and the wanted one."""
        before, after = self.recipe.flat(), wanted.recipe.flat()
        is_longer = wanted.recipe.training.passes > self.recipe.training.passes
        for key in _FREE_TO_CHANGE | ({"training.passes"} if is_longer else set()):
            before.pop(key, None)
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
        if changes := origin._changes(self, ("model.", "vocabulary.")):
            raise TrainingError(
                f"--init_from={origin.folder} has another model: {'; '.join(changes)}. "
                "Keep its model, vocabulary and languages."
            )

    def _check_same(self, wanted: "Run") -> None:
        changes = self._changes(wanted)
        if self.languages == wanted.languages and self.corpus_digest != wanted.corpus_digest:
            changes.append("the training corpus has changed")
        elif self.mix != wanted.mix:
            weights = ",".join(f"{part.weight:g}" for part in self.mix)
            changes.append(f"its --weights were {weights or 'all 1'}")
        if wanted.init_from not in (None, self.init_from):
            if not self.init_from:
                changes.append("it was started without --init_from")
            elif self.init_from.exists():  # or else it has only been moved
                changes.append(f"it was started from {self.init_from}")
        if wanted.imported_from not in (None, source := self.imported_from):
            if not source:
                changes.append("it was started without --pretrained")
            elif not Path(source).is_absolute() or Path(source).exists():
                changes.append(f"it was started from {source}")
        if changes:
            # A shipped recipe may have been tuned since, so the same command need not be enough.
            flags = (f"--set={key}={json.dumps(old)}" for key, old, _ in self._changed(wanted))
            how = f" ({restoring})" if (restoring := shlex.join(flags)) else ""
            raise TrainingError(
                f"{self.folder} holds another run: {'; '.join(changes)}. "
                f"Resume it as it was started{how}, or choose a new --run_dir."
            )


def check_run_dir(folder: Path) -> None:
    check_not_a_pattern(folder)
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not (is_free or (folder / _MANIFEST).exists()):
        raise TrainingError(f"{folder} is in use and is not a run. Choose another --run_dir.")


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
    with folder_to_fill(folder, 0o700):  # it will hold some of the corpus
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


def _write_pairs(pairs: Sequence[Pair], path: Path) -> None:
    with write_atomically(path) as file:
        lines = (json.dumps(pair._asdict(), ensure_ascii=False) for pair in pairs)
        file.writelines(f"{line}\n".encode() for line in lines)


def _digest(pairs: Sequence[Pair]) -> str:
    digest = hashlib.sha256()
    for pair in pairs:
        digest.update(json.dumps(pair).encode())
    return digest.hexdigest()
