"""The layout of an export folder, which `exporting` writes and `runtime` reads."""

import json
import os
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from seq2seq_online.artifact.graph_file import GRAPH, recover_metadata
from seq2seq_online.errors import ConfigError, ModelError
from seq2seq_online.storage.permissions import make_private

FORMAT_VERSION = 1
# A copy of what `status` returns, so that mistakes are found before TensorFlow is imported.
METADATA = Path("assets.extra/metadata.json")
# An empty file, in a version that nobody asked for: it was written only to make Serving load it.
SWAP_MARK = Path("assets.extra/swap")
DRAFT = ".draft-"  # starts the name of a version that is being written
IN_CONTEXT = "_in_context"  # ends the name of a signature that also takes a context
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


def check_export_dir(export_dir: Path) -> None:
    check_not_a_pattern(export_dir)
    if export_dir.is_file() or (export_dir / GRAPH).exists():
        raise ConfigError(
            f"{export_dir} cannot hold numbered versions. Give a new folder as --export_dir, "
            "or the one above the versions."
        )
    nearest = next(path for path in (export_dir, *export_dir.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise ModelError(f"{export_dir} cannot be written in {nearest}. Choose another folder.")


def new_version(
    export_dir: Path, write: Callable[[Path], object], private: bool = True, is_swap: bool = False
) -> Path:
    """Adds the next version, which `write` makes at the path that it is given.

    Serving loads a numbered folder the moment it appears, so that is the last step.

    A `private` version holds users' text, and is its owner's alone. If `export_dir` was shared with
    a group on purpose, by `chmod g+s`, that group may read it too.
    """
    check_export_dir(export_dir)
    try:
        with (
            folder_to_fill(export_dir),
            tempfile.TemporaryDirectory(prefix=DRAFT, dir=export_dir) as scratch,
        ):
            draft = Path(scratch, "model")
            write(draft)
            if is_swap:
                (draft / SWAP_MARK).touch()
            if private:
                make_private(draft, group_may_read=bool(export_dir.stat().st_mode & stat.S_ISGID))
            for path in [*draft.rglob("*"), draft]:
                sync(path)
            version = draft.rename(export_dir / str(max(versions(export_dir), default=0) + 1))
        sync(export_dir)
    except OSError as error:
        raise ModelError(
            f"{export_dir} cannot be written ({error}). Check its permissions and free space."
        ) from error
    return version


@contextmanager
def folder_to_fill(folder: Path, mode: int = 0o777) -> Iterator[None]:
    """Makes it and its parents, and takes back those that a failure leaves empty."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(mode, parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for path in made:
                path.rmdir()


def write_metadata(version: Path, metadata: dict[str, Any]) -> None:
    (version / METADATA).parent.mkdir(exist_ok=True)
    (version / METADATA).write_text(json.dumps(metadata, indent=2) + "\n", encoding="utf-8")


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@dataclass(frozen=True)
class Export:
    """One version of an exported model."""

    folder: Path
    metadata: dict[str, Any]

    @property
    def id(self) -> str:
        """Shared by the versions published from one export."""
        return self.metadata["export_id"]

    @property
    def learnt(self) -> tuple[int, str]:
        """The `step` and `state` that this version loads with."""
        published = self.metadata.get("published", {"step": 0, "state": self.id})
        return published["step"], published["state"]

    @property
    def is_published(self) -> bool:
        """As opposed to written by `export`."""
        return "published" in self.metadata

    @property
    def holds_edits(self) -> bool:
        return self.learnt[0] > 0

    @property
    def languages(self) -> tuple[str, str]:
        source, target = self.metadata["languages"]
        return source, target

    def signature_for(self, name: str, contexts: Iterable[str]) -> str:
        """The signature `name`, or its twin that takes contexts, if there is one and a need."""
        has_twin = name in self.metadata.get("in_context", [])
        return name + IN_CONTEXT if has_twin and any(contexts) else name

    def check_beam_size(self, beam_size: int) -> None:
        most = self.metadata["limits"]["max_beam_size"]
        if not isinstance(beam_size, Integral) or not 1 <= beam_size <= most:
            raise ConfigError(f"The beam size must be between 1 and {most}, not {beam_size!r}.")

    def relatives(self) -> list["Export"]:
        """This version, if it is still there, and those beside it that have its id."""
        folders, found = [self.folder], []
        with suppress(OSError):
            folders += versions(self.folder.parent).values()
        for folder in dict.fromkeys(folders):
            with suppress(ConfigError, ModelError, OSError):
                found.append(Export.find(folder))
        return [export for export in found if export.id == self.id]

    @classmethod
    def all_in(cls, export_dir: Path) -> list["Export"]:
        """The versions that can be read, the newest first.

        One that was published without any edit comes last: it only copies another, and may be
        read-only where that one is not.
        """
        found = []
        for _, folder in sorted(versions(export_dir).items(), reverse=True):
            with suppress(ModelError, OSError):
                found.append(cls.find(folder))
        return sorted(found, key=lambda version: version.is_published and not version.holds_edits)

    @classmethod
    def find(cls, model: str | Path, with_swaps: bool = False) -> "Export":
        """`model` is one version, or an export folder, which stands for its newest.

        Swaps for Serving hold one client's edits, so they are passed over, unless `with_swaps`.
        """
        folder = Path(model)
        check_not_a_pattern(folder)
        if not (folder / GRAPH).exists():
            numbered = versions(folder)
            if not numbered:
                problem = "holds no exported model" if folder.exists() else "does not exist"
                raise ModelError(f"{folder} {problem}. Give the --export_dir of an `export`.")
            chosen = [n for n, each in numbered.items() if with_swaps or not _is_swap(each)]
            folder = numbered[max(chosen or numbered)]
        try:
            description = (folder / METADATA).read_bytes()
        except FileNotFoundError:  # `tf.saved_model.save` does not copy it
            description = json.dumps(recover_metadata(folder)).encode()
        except OSError as error:
            raise _damaged(folder) from error
        return cls.described(folder, description)

    @classmethod
    def described(cls, folder: Path, description: bytes) -> "Export":
        """From its metadata, as JSON."""
        try:
            metadata = json.loads(description)
            if metadata["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{folder} was made by a newer seq2seq-online. Upgrade this one.")
            if missing := _NEEDED - metadata.keys():
                raise KeyError(missing)
        except (ValueError, KeyError, TypeError) as error:
            raise _damaged(folder) from error
        return cls(folder, metadata)


def _is_swap(version: Path) -> bool:
    return os.path.exists(version / SWAP_MARK)  # noqa: PTH110 (no error if it is another account's)


def _damaged(folder: Path) -> ModelError:
    return ModelError(f"{folder / METADATA} is missing or damaged. Copy the whole export again.")
