"""Reads pytorch_model.bin without PyTorch, and without running what its pickles may ask for."""

import io
import pickle
import zipfile
from collections import OrderedDict
from typing import IO, Any, NamedTuple

import ml_dtypes
import numpy as np

_OLD_FORMAT_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGE_TYPES = {
    "FloatStorage": np.float32,
    "HalfStorage": np.float16,
    "BFloat16Storage": ml_dtypes.bfloat16,
    "DoubleStorage": np.float64,
    "LongStorage": np.int64,
    "IntStorage": np.int32,
    "CharStorage": np.int8,
    "ByteStorage": np.uint8,
    "BoolStorage": np.bool_,
}


class ForbiddenCallError(Exception):
    """A pickle named something that a file of weights has no need of."""


class _Storage(NamedTuple):
    kind: str
    key: str


class _Tensor(NamedTuple):
    """A view of a storage. The offset and the strides count elements."""

    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    """Gives descriptions of tensors. Nothing that a pickle names is ever imported."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.kinds: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        # Each function is made afresh, since a pickle can set attributes on what it is given.
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: _Tensor(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if name in _STORAGE_TYPES:
                return name
        raise ForbiddenCallError(repr(f"{module}.{name}"[:100]))

    def persistent_load(self, pid: Any) -> _Storage:
        _, kind, key, *_ = pid
        self.kinds[key] = kind
        return _Storage(kind, key)


class TorchFile:
    """A saved `state_dict`: a zip since PyTorch 1.6, and before that five pickles in a row."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._archive: zipfile.ZipFile | None = None
        self._places: dict[str, tuple[int, int]] = {}  # each storage's start and length, in bytes
        zipped = file.read(4) == b"PK\x03\x04"
        file.seek(0)
        state = self._open_zip() if zipped else self._open_old_format()
        self._tensors = {
            name: tensor
            for name, tensor in dict.items(state)
            if isinstance(name, str) and isinstance(tensor, _Tensor)
        }
        self.names = self._tensors.keys()

    def read(self, name: str) -> np.ndarray:
        storage, offset, shape, strides = self._tensors[name]
        if self._archive:
            stored = self._archive.read(f"{self._root}/data/{storage.key}")
        else:
            start, length = self._places[storage.key]
            self._file.seek(start)
            stored = self._file.read(length)
        kind = np.dtype(_STORAGE_TYPES[storage.kind])
        last = offset + sum((n - 1) * step for n, step in zip(shape, strides, strict=True))
        if min(offset, *strides, 0) < 0 or last >= len(stored) // kind.itemsize:
            raise ValueError(f"{name} lies outside its storage")
        steps = [step * kind.itemsize for step in strides]
        return np.ndarray(shape, kind, stored, offset * kind.itemsize, steps)

    def _open_zip(self) -> Any:
        self._archive = zipfile.ZipFile(self._file)
        self._root = self._archive.namelist()[0].partition("/")[0]
        return _Unpickler(io.BytesIO(self._archive.read(f"{self._root}/data.pkl"))).load()

    def _open_old_format(self) -> Any:
        file = self._file
        if _Unpickler(file).load() != _OLD_FORMAT_MAGIC:
            raise ValueError("not a file of PyTorch's")
        _Unpickler(file).load()  # the format's version
        _Unpickler(file).load()  # facts about the machine that wrote it
        unpickler = _Unpickler(file)
        state = unpickler.load()
        for key in _Unpickler(file).load():
            count = int.from_bytes(file.read(8), "little")
            length = count * np.dtype(_STORAGE_TYPES[unpickler.kinds[key]]).itemsize
            self._places[key] = file.tell(), length
            file.seek(min(length, 2**40), io.SEEK_CUR)
        if file.tell() > file.seek(0, io.SEEK_END):
            raise ValueError("it ends too soon")
        return state
