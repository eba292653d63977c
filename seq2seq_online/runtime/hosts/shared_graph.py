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
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import cancellation, context

from seq2seq_online.artifact.graph_file import GRAPH, VARIABLES
from seq2seq_online.artifact.variables import all_variables, other_entries, state_variables
from seq2seq_online.errors import ModelError
from seq2seq_online.runtime.hosts.stopping import check_stopped, on_stop

Tensors = Sequence[tf.Tensor]  # a handle or a value for each of `SharedGraph.initial`, in order
Inputs = Mapping[str, list[Any]]
Outputs = dict[str, tf.Tensor]

_graphs: "weakref.WeakValueDictionary[Hashable, SharedGraph]" = weakref.WeakValueDictionary()
_graphs_lock = threading.Lock()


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


class _Signature:
    def __init__(self, function: Any, places: Mapping[int, int]) -> None:
        """`places` has the number, among a client's handles, for the id of each loaded one."""
        self._function = function
        specs = tf.nest.flatten(function.structured_input_signature)
        self._dtypes = {spec.name: spec.dtype for spec in specs}  # in the function's order
        self._captured = [places.get(id(tensor), tensor) for tensor in function.captured_inputs]
        self._preparing, self._is_prepared = threading.Lock(), False

    def __call__(self, inputs: Inputs, variables: Variables, may_be_long: bool) -> Outputs:
        """A first call optimises the function, for seconds and with hundreds of megabytes.

        Each thread that came meanwhile would do the same, so they wait for it. If it may be long,
        a blank row goes first in its stead.
        """
        with self._preparing:
            if not self._is_prepared:
                self._is_prepared = True
                if not may_be_long:
                    return self._run(inputs, variables)
                self._run({key: _blank(rows[:1]) for key, rows in inputs.items()}, variables)
        run = functools.partial(self._run, inputs, variables)
        return _until_stopped(run) if may_be_long else run()

    def _run(self, inputs: Inputs, variables: Variables) -> Outputs:
        return self._function._call_flat(
            [tf.constant(inputs[key], dtype) for key, dtype in self._dtypes.items()],
            [variables.handles[each] if isinstance(each, int) else each for each in self._captured],
        )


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

    def call(self, name: str, inputs: Inputs, variables: Variables, may_be_long: bool) -> Outputs:
        """A call that `may_be_long` writes nothing, and can be stopped."""
        if name not in self._signatures:
            function = self._loaded.signatures.get(name)
            if function is None:  # it was saved again without this signature
                (function,) = getattr(self._loaded.functions, name).concrete_functions
            self._signatures.setdefault(name, _Signature(function, self._places))
        return self._signatures[name](inputs, variables, may_be_long)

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


def _blank(rows: list[Any]) -> list[Any]:
    return [b"" if isinstance(value, bytes) else value for value in rows]


def _until_stopped(run: Callable[[], Outputs]) -> Outputs:
    manager = cancellation.CancellationManager()  # one for each call, since a refusal cancels it
    try:
        with on_stop(manager.start_cancel), cancellation.CancellationManagerContext(manager):
            return run()
    except tf.errors.OpError:
        check_stopped()
        raise
