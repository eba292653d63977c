"""A version's graph and frozen base, loaded once for all the clients in this process.

A loaded function takes the handles of its variables as hidden inputs. Here each call is given one
client's handles in their place, so clients run side by side and nothing is swapped in or out.

Nothing is copied before it must be. Models in one state use the same `Variables` until one of them
learns, and takes new ones. Those start on the same buffers, and TensorFlow copies a shared buffer
only when it writes to it. Sharing buffers alone would not do: a sparse read copies one too.
"""

import functools
import gc
import threading
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf
from tensorflow.python.eager import cancellation, context

from seq2seq_online.artifact.graph_file import GRAPH, VARIABLES
from seq2seq_online.artifact.variables import all_variables, other_entries, state_variables
from seq2seq_online.errors import ModelError
from seq2seq_online.runtime.hosts.stopping import check_stopped, on_stop

Tensors = Sequence[tf.Tensor]  # a handle or a value for each of `SharedGraph.initial`, in order

_graphs: "weakref.WeakValueDictionary[Hashable, SharedGraph]" = weakref.WeakValueDictionary()
_graphs_lock = threading.Lock()


class _Signature(NamedTuple):
    function: Any
    inputs: dict[str, tf.DType]  # in the function's order
    captured: list[tf.Tensor | int]  # a number stands for that one of the client's handles


class Variables:
    """The variables of one state, which are freed with this. Only a lone user may write to them."""

    def __init__(self, handles: Tensors) -> None:
        self.handles = handles
        self._users: set[int] = set()

    @property
    def are_shared(self) -> bool:
        return len(self._users) > 1

    def used_by(self, user: object) -> "Variables":
        self._users.add(id(user))
        return self

    def left_by(self, user: object) -> None:
        self._users.discard(id(user))


class SharedGraph:
    """It lasts as long as anything refers to it."""

    initial: dict[str, tf.Tensor]  # the state that the version holds, by checkpoint key
    specs: dict[str, tf.TensorSpec]  # of the same keys. Some variables grow.
    first_variables: Variables  # with that state, for good

    def __init__(self) -> None:
        self._loading = threading.Lock()
        self._loaded: Any = None
        self._signatures: dict[str, _Signature] = {}

    @classmethod
    def of(cls, version: Path) -> "SharedGraph":
        try:
            identity = _identity(version)
            with _graphs_lock:
                graph = _graphs.setdefault(identity, cls())
            with graph._loading:
                if graph._loaded is None:
                    graph._load(version)
        except Exception as error:  # a damaged file surfaces as almost any type
            raise ModelError(
                f"{version} cannot be loaded ({str(error).strip().splitlines()[0]}). "
                "Copy the export whole, or export again."
            ) from error
        return graph

    def new_variables(self, values: Tensors) -> Variables:
        return Variables(self._create._call_flat(list(values), []))

    def values(self, variables: Variables) -> Tensors:
        """As they are now, whatever is written later."""
        return self._read._call_flat(list(variables.handles), [])

    def checkpoint(self, variables: Variables) -> dict[str, Any]:
        """All that the `variables` of a version with this state would hold."""
        return self._unchanging | dict(zip(self.initial, self.values(variables), strict=True))

    def call(
        self, name: str, inputs: Mapping[str, list[Any]], variables: Variables, may_stop: bool
    ) -> dict[str, tf.Tensor]:
        function, dtypes, captured = self._signature(name)
        run = functools.partial(
            function._call_flat,
            [tf.constant(inputs[key], dtype) for key, dtype in dtypes.items()],
            [variables.handles[each] if isinstance(each, int) else each for each in captured],
        )
        return _until_stopped(run) if may_stop else run()

    def _load(self, version: Path) -> None:
        collecting = gc.isenabled()
        gc.disable()  # loading makes many objects, and collecting them takes a fifth of its time
        try:
            loaded = tf.saved_model.load(str(version))
        finally:
            if collecting:
                gc.enable()
        state, variables = state_variables(loaded), all_variables(loaded)
        self._unchanging = other_entries(version / VARIABLES, variables) | variables
        self._places = {id(variable.handle): n for n, variable in enumerate(state.values())}
        self._create, self._read = _state_functions(
            tuple((v.dtype, tf.TensorShape(v.shape), v.device) for v in state.values())
        )
        values = self.values(Variables([variable.handle for variable in state.values()]))
        self.initial = dict(zip(state, values, strict=True))
        self.specs = {key: tf.TensorSpec(v.shape, v.dtype) for key, v in state.items()}
        self.first_variables = self.new_variables(values).used_by(self)
        self._loaded = loaded

    def _signature(self, name: str) -> _Signature:
        if name not in self._signatures:
            function = self._loaded.signatures.get(name)
            if function is None:  # it was saved again without this signature
                (function,) = getattr(self._loaded.functions, name).concrete_functions
            specs = tf.nest.flatten(function.structured_input_signature)
            self._signatures[name] = _Signature(
                function,
                {spec.name: spec.dtype for spec in specs},
                [self._places.get(id(tensor), tensor) for tensor in function.captured_inputs],
            )
        return self._signatures[name]


def _identity(version: Path) -> Hashable:
    """It differs for another version at the same path. The index has each tensor's checksum."""
    files = [version / GRAPH, *sorted((version / VARIABLES).iterdir())]
    stamps = [(s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns) for s in map(Path.stat, files)]
    return *stamps, (version / VARIABLES / f"{VARIABLES}.index").read_bytes()


@functools.lru_cache(maxsize=8)
def _state_functions(kinds: tuple[tuple[tf.DType, tf.TensorShape, str], ...]) -> tuple[Any, Any]:
    """One makes variables from values, and one reads them. An operation at a time is far slower."""

    def create(*values: tf.Tensor) -> Tensors:
        handles = []
        for value, (dtype, shape, device) in zip(values, kinds, strict=True):
            with tf.device(device):
                name = context.anonymous_name()  # a new variable at each call
                handles.append(tf.raw_ops.VarHandleOp(dtype=dtype, shape=shape, shared_name=name))
                tf.raw_ops.AssignVariableOp(resource=handles[-1], value=value)
        return handles

    def read(*handles: tf.Tensor) -> Tensors:
        return [
            tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype)
            for handle, (dtype, _, _) in zip(handles, kinds, strict=True)
        ]

    values = [tf.TensorSpec(shape, dtype) for dtype, shape, _ in kinds]
    handles = [tf.TensorSpec([], tf.resource)] * len(kinds)
    return (
        tf.function(create, autograph=False).get_concrete_function(*values),
        tf.function(read, autograph=False).get_concrete_function(*handles),
    )


def _until_stopped(run: Callable[[], dict[str, tf.Tensor]]) -> dict[str, tf.Tensor]:
    manager = cancellation.CancellationManager()  # one for each call, since a refusal cancels it
    try:
        with on_stop(manager.start_cancel), cancellation.CancellationManagerContext(manager):
            return run()
    except tf.errors.OpError:
        check_stopped()
        raise
