"""Tensors by name, from safetensors, PyTorch or NumPy files. Each is read only when taken."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.
import numpy as np
import safetensors

from seq2seq_online.errors import ModelError
from seq2seq_online.pretrained.sources import ModelFiles
from seq2seq_online.pretrained.torch_file import ForbiddenCallError, TorchFile

_FLOATS = ("float16", "bfloat16", "float32", "float64")


class Weights:
    def __init__(
        self,
        files: ModelFiles,
        file: str,
        names: Collection[str],
        read: Callable[[str], np.ndarray],
    ) -> None:
        self.names = names
        self._files = files
        self._file = file
        self._read = read

    def raw(self, name: str) -> np.ndarray:
        if name not in self.names:
            raise self._misfit(f"has no tensor {name}")
        # The libraries for these formats raise errors of many types on a damaged file.
        with self._files.reading(self._file, Exception):
            return np.asarray(self._read(name))

    def take(self, name: str, *shape: int) -> np.ndarray:
        """The tensor in float32, once it is known to have this shape and only finite numbers."""
        tensor = self.raw(name)
        if tensor.shape != shape:
            raise self._misfit(f"has {name} in the shape {list(tensor.shape)}, not {list(shape)}")
        if tensor.dtype.name not in _FLOATS:
            raise self._files.unsupported(f"{name} is quantised to {tensor.dtype.name}")
        tensor = np.ascontiguousarray(tensor, np.float32)
        if not np.isfinite([tensor.min(), tensor.max()]).all():
            raise self._files.damaged(self._file, f"{name} has numbers that are not finite")
        return tensor

    def first_of(self, *names: str) -> str:
        """A tied tensor is stored under any one of its names."""
        return next((name for name in names if name in self.names), names[0])

    def refuse_any(self, *prefixes: str) -> None:
        """For layers that the configuration does not mention, which would be left out silently."""
        for name in self.names:
            if name.startswith(prefixes):
                raise self._misfit(f"has a tensor {name} that the configuration has no place for")

    def _misfit(self, problem: str) -> ModelError:
        return ModelError(
            f"{self._files.label}: {self._file} {problem}. "
            "Take the weights and the configuration from one model."
        )


def side_by_side(*kernels: np.ndarray) -> np.ndarray:
    """Joins kernels, or biases, along their outputs, laid out in rows as TensorFlow wants them."""
    return np.ascontiguousarray(np.concatenate(kernels, axis=-1))


@contextmanager
def open_hub_weights(files: ModelFiles) -> Iterator[Weights]:
    single = "model.safetensors", "pytorch_model.bin"
    if not any(name in files.names for name in single) and any(
        f"{name}.index.json" in files.names for name in single
    ):
        raise ModelError(
            f"{files.label}: its weights are split over several files. "
            "Choose a smaller model, or save this one as a single model.safetensors."
        )
    name = files.first_of(*single)
    path = files.path(name)
    with files.reading(name), path.open("rb") as file:
        if file.read(24).startswith(b"version https://git-lfs"):
            raise ModelError(f"{files.label}: {name} is only a pointer. Run git lfs pull there.")
    if name == "model.safetensors":
        with files.reading(name, safetensors.SafetensorError):
            # A mapped file would count towards the RAM in use, beside the tensors taken.
            opened = safetensors.safe_open(path, "numpy", backend="pread")
        with opened:
            yield Weights(files, name, set(opened.keys()), opened.get_tensor)
        return
    with path.open("rb") as file:
        with files.reading(name, Exception):
            try:
                pickled = TorchFile(file)
            except ForbiddenCallError as error:
                raise ModelError(
                    f"{files.label}: {name} asks to run {error}, so it holds more than weights, "
                    "and was not loaded. Use a copy of the model that has model.safetensors."
                ) from error
        yield Weights(files, name, pickled.names, pickled.read)


@contextmanager
def open_npz(files: ModelFiles, name: str) -> Iterator[Weights]:
    with files.path(name).open("rb") as file:
        with files.reading(name, Exception):
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
        yield Weights(files, name, set(arrays.files), arrays.__getitem__)
