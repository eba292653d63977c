"""The files of a pretrained model, whether they are on the hub, in a folder or in a zip."""

import hashlib
import json
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import httpx2
import huggingface_hub
from huggingface_hub.errors import (
    HfHubHTTPError,
    HFValidationError,
    OfflineModeIsEnabled,
    RepositoryNotFoundError,
)
from huggingface_hub.utils import tqdm as hub_tqdm

from seq2seq_online.errors import ModelError
from seq2seq_online.files import expand_home

HUB_CONFIG = "config.json"
MARIAN_CONFIG = "decoder.yml"

_BYTES_WORTH_A_BAR = 3_000_000
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_SOURCES = "Give a name on the Hugging Face hub, a model's folder, an OPUS-MT zip, or opus-mt."


class ModelFiles:
    """Files by name. One is downloaded or unpacked only when it is asked for."""

    def __init__(
        self,
        label: str,
        names: Collection[str],
        fetch: Callable[[str], Path],
        commit: str | None = None,
        if_missing: str = "Get the whole model again.",
    ) -> None:
        self.label = label  # as the user gave it, for messages
        self.names = names
        self._fetch = fetch
        self._commit = commit
        self._if_missing = if_missing
        self._fetched: dict[str, Path] = {}

    def first_of(self, *names: str) -> str:
        for name in names:
            if name in self.names:
                return name
        raise ModelError(f"{self.label}: has no {' or '.join(names)}. {self._if_missing}")

    def path(self, name: str) -> Path:
        if name not in self._fetched:
            self._fetched[name] = self._fetch(self.first_of(name))
        return self._fetched[name]

    def text(self, name: str) -> str:
        with self.reading(name, UnicodeDecodeError):
            return self.path(name).read_bytes().decode("utf-8-sig")

    def mapping(self, name: str) -> dict[str, Any]:
        """A JSON object."""
        with self.reading(name, ValueError, RecursionError):
            mapping = json.loads(self.text(name))
        if not isinstance(mapping, dict):
            raise self.damaged(name, "not a JSON object")
        return mapping

    @contextmanager
    def reading(self, name: str, *signs_of_damage: type[Exception]) -> Iterator[None]:
        try:
            yield
        except ModelError:
            raise
        except OSError as error:
            raise ModelError(
                f"{self.label}: {name} cannot be read ({_reason(error)}). Check its permissions."
            ) from error
        except signs_of_damage as error:
            raise self.damaged(name, _reason(error)) from error

    def damaged(self, name: str, reason: str) -> ModelError:
        reason = " ".join(reason.split())
        cure = "Get that file again."
        if self._commit:
            cure = f"Download it again: hf download {self.label} {name} --force-download"
        return ModelError(f"{self.label}: {name} is damaged ({reason}). {cure}")

    def unsupported(self, what: str) -> ModelError:
        return ModelError(
            f"{self.label}: {' '.join(what.split())}, which cannot be imported. "
            "Use a T5 model, or an OPUS-MT Transformer that has SentencePiece files."
        )

    def identity(self) -> dict[str, str]:
        """The name, and the hub's commit or else a digest of the files that were read."""
        if self._commit:
            return {"name": self.label, "revision": self._commit}
        digest = hashlib.sha256()
        for name in sorted(self._fetched):
            with self._fetched[name].open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        # An export is handed on, so it must not tell of the folders on this machine.
        path = expand_home(self.label)
        name = path.resolve().name if path.name in ("", "..") else path.name
        return {"name": name, "revision": f"sha256:{digest.hexdigest()}"}


@contextmanager
def open_source(source: str) -> Iterator[ModelFiles]:
    """What exists on disk comes before a model of the same name on the hub."""
    path = expand_home(source)
    try:
        if source and path.is_dir():
            yield ModelFiles(source, _files_in(path), path.joinpath)
        elif path.is_file():
            with tempfile.TemporaryDirectory() as unpacked, path.open("rb") as file:
                yield _in_zip(source, file, Path(unpacked))
        elif _HUB_NAME.fullmatch(source) and path.suffix.lower() != ".zip":
            yield _on_hub(source)
        else:
            raise ModelError(f"{source}: no such file or folder. {_SOURCES}")
    except OSError as error:
        raise ModelError(
            f"{source}: cannot be read ({_reason(error)}). "
            "Check its permissions, and the free space for temporary files."
        ) from error


def _files_in(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir() if path.is_file()}


def _in_zip(source: str, file: Any, unpacked: Path) -> ModelFiles:
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise ModelError(f"{source}: not a whole zip file. {_SOURCES}") from error
    paths = {PurePosixPath(member.filename): member for member in archive.infolist()}
    folders = [path.parent for path in paths if path.name in (HUB_CONFIG, MARIAN_CONFIG)]
    members = {path.name: member for path, member in paths.items() if path.parent in folders[:1]}

    def unpack(name: str) -> Path:
        path = unpacked / str(members[name].header_offset)  # no name from the zip makes a path
        try:
            with archive.open(members[name]) as packed, path.open("wb") as copy:
                shutil.copyfileobj(packed, copy)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise ModelError(f"{source}: its {name} is damaged. Download the zip again.") from error
        except OSError as error:
            raise ModelError(
                f"{source}: its {name} cannot be unpacked ({_reason(error)}). "
                "Unpack the zip yourself, and give the folder."
            ) from error
        return path

    return ModelFiles(source, members, unpack)


class _Progress(hub_tqdm):
    """For large files only, and in a log too, where the client's own bar would be silent."""

    def __init__(self, **options: Any) -> None:
        small = (options.get("total") or 0) < _BYTES_WORTH_A_BAR
        super().__init__(**options | {"disable": small, "mininterval": 1})


def _on_hub(name: str) -> ModelFiles:
    try:
        with _asking_hub(name):
            patience = huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT
            listed = huggingface_hub.model_info(name, timeout=patience).siblings
    except ModelError as error:
        if isinstance(error.__cause__, HFValidationError):
            raise
        cached = huggingface_hub.try_to_load_from_cache(name, HUB_CONFIG)
        if not isinstance(cached, str):
            raise
        snapshot = Path(cached).parent
        cure = "The hub did not answer, and its cache lacks the file. Try again when online."
        return ModelFiles(name, _files_in(snapshot), snapshot.joinpath, snapshot.name, cure)

    def download(file: str, revision: str | None = None) -> Path:
        with _asking_hub(name):
            return Path(
                huggingface_hub.hf_hub_download(name, file, revision=revision, tqdm_class=_Progress)
            )

    names = {file.rfilename for file in listed or ()}
    cure = "Choose a T5 or MarianMT model that has it."
    # Fetching one file by branch tells the cache its commit, for use offline. The rest go by that
    # commit, so that a push meanwhile cannot mix two revisions.
    commit = ModelFiles(name, names, download, if_missing=cure).path(HUB_CONFIG).parent.name
    return ModelFiles(name, names, lambda file: download(file, commit), commit, cure)


@contextmanager
def _asking_hub(name: str) -> Iterator[None]:
    try:
        yield
    except HFValidationError as error:
        raise ModelError(f"{name}: no such file or folder. {_SOURCES}") from error
    except (OSError, httpx2.HTTPError) as error:
        raise ModelError(f"{name}: {_hub_trouble(error)}") from error


def _hub_trouble(error: BaseException) -> str:
    by_hand = "or download the model elsewhere and give its folder or OPUS-MT zip."
    cause = error if isinstance(error, HfHubHTTPError) else error.__cause__ or error
    if isinstance(cause, HfHubHTTPError):
        status = cause.response.status_code
        # To someone not logged in, the hub answers 401 for a model that does not exist.
        if status == 404 or type(cause) is RepositoryNotFoundError:
            return (
                "no such folder here, and no such model on the Hugging Face hub. "
                "Check the name there, since some of OPUS-MT's pairs have another, such as "
                "opus-mt-tc-big-en-pt. For a private model, set HF_TOKEN."
            )
        if status in (401, 403):
            return f"the hub refused access ({status}). Set HF_TOKEN to one that has it, {by_hand}"
        return f"the hub answered {status}. Try again later, {by_hand}"
    if isinstance(cause, OfflineModeIsEnabled):
        return f"not in the hub's cache, and HF_HUB_OFFLINE is set. Unset it, {by_hand}"
    if isinstance(error, OSError) and error.errno:
        return f"cannot be stored in the hub's cache ({error.strerror}). Set HF_HOME elsewhere."
    return f"cannot be downloaded ({_reason(cause)}). Check the network, {by_hand}"


def _reason(error: BaseException) -> str:
    said = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return said.splitlines()[0][:200].rstrip(".")
