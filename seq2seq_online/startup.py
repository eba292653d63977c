"""Imports TensorFlow and Keras with the settings that they read only once, at import."""

import ctypes
import gc
import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from seq2seq_online.errors import ConfigError

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h
_NVIDIA_DEVICES = (Path("/dev/nvidiactl"), Path("/usr/lib/wsl/lib/libcuda.so"))


def start_tensorflow(own_process: bool = False, for_clients: bool = False) -> None:
    """Does nothing to a TensorFlow that is already imported, nor to its settings already made.

    Only in a process of our own does it also silence TensorFlow, tune the allocators, name the
    GPUs and override Keras's settings. In another's, Keras settings that do not suit are refused.

    `for_clients` is for a process in which models come and go, and are called side by side.
    """
    is_first = "tensorflow" not in sys.modules
    if is_first:
        # By itself TensorFlow turns these kernels on only for recent Intel processors.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
        # Or the first process would take all of a GPU's memory.
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
        if for_clients:
            _prepare_for_clients()
        if own_process:
            os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
            _use_keras_defaults()
            _keep_freed_memory(few_heaps=for_clients)
            gc.set_threshold(100_000)  # or looking for cycles takes a third of loading a graph
    with _silenced_stderr() if is_first and own_process else nullcontext():
        _import_keras()
    importlib.import_module("tensorflow_text")  # registers the tokenizer's operations
    if is_first and own_process and (gpus := gpu_notice()):
        print(gpus, file=sys.stderr)


def gpu_notice() -> str:
    """The GPUs that TensorFlow found, or that it found none. "" if there is none to find."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or not any(path.exists() for path in _NVIDIA_DEVICES):
        return ""
    config = importlib.import_module("tensorflow").config
    if gpus := config.list_physical_devices("GPU"):
        details = map(config.experimental.get_device_details, gpus)
        return "GPUs: " + ", ".join(each.get("device_name", "unnamed") for each in details)
    return (
        "This machine has an NVIDIA driver, but TensorFlow can use no GPU, so it runs on the CPU. "
        "Install seq2seq-online with its `gpu` extra, which brings CUDA's libraries."
    )


def return_freed_memory() -> None:
    """To the system. By itself glibc keeps whatever lies below a block that is still in use."""
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)


def _prepare_for_clients() -> None:
    # With oneDNN, large tensors otherwise come from a pool that never shrinks. That pool is a
    # little faster for large batches.
    os.environ.setdefault("TF_ONEDNN_USE_SYSTEM_ALLOCATOR", "1")
    # A search keeps one of these threads to its end. By default there is one for each core, and
    # that many batches would leave an edit none. Each costs RAM: it keeps its own oneDNN kernels.
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", str((os.cpu_count() or 1) + 2))


def _use_keras_defaults() -> None:
    """They are TensorFlow and float32, whatever the user has set for other projects."""
    for name in [*os.environ]:
        if name.startswith("KERAS_") or name == "TF_USE_LEGACY_KERAS":
            del os.environ[name]
    os.environ["KERAS_HOME"] = os.devnull  # so that keras.json is neither read nor written


def _import_keras() -> None:
    cure = "Set KERAS_BACKEND=tensorflow before Python starts: it overrides keras.json."
    try:
        importlib.import_module("tensorflow")
        config = importlib.import_module("keras").config
    except (ImportError, ValueError) as error:
        raise ConfigError(f"Keras cannot start ({error}). {cure}") from error
    if config.backend() != "tensorflow":
        raise ConfigError(f"Keras's backend is {config.backend()}, not tensorflow. {cure}")
    if config.floatx() != "float32":
        raise ConfigError(
            f"Keras's floatx is {config.floatx()}, not float32. "
            'Change it in keras.json, or call keras.config.set_floatx("float32") first.'
        )


def _keep_freed_memory(few_heaps: bool) -> None:
    """Otherwise glibc returns each large tensor to the system, and the next one faults it in."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        if few_heaps:  # by default there are eight for each core, and each keeps its own
            mallopt(_M_ARENA_MAX, os.cpu_count() or 1)


@contextmanager
def _silenced_stderr() -> Iterator[None]:
    """TensorFlow's first messages are written from C++, before it reads its log level."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
