"""Reads and edits a version's saved_model.pb, without the seconds that loading it takes."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seq2seq_online.errors import ModelError
from seq2seq_online.startup import start_tensorflow

GRAPH, VARIABLES = "saved_model.pb", "variables"
_ALWAYS_CALLED = {"status", "beam_decode", "score", "encode"}


def served_signatures(version: Path) -> set[str]:
    """The names that Serving and C++ hosts can call."""
    return set(_read(version).meta_graphs[0].signature_def)


def as_read_only(metadata: dict[str, Any]) -> dict[str, Any]:
    """What `metadata` becomes without the signatures that update."""
    kept = {key: value for key, value in metadata.items() if key != "update_pairs"}
    return kept | {"default_learner": None, "learners": {}}


def recover_metadata(version: Path) -> dict[str, Any]:
    """What metadata.json would say of an export that `tf.saved_model.save` has written again."""
    start_tensorflow()
    import tensorflow as tf
    from google.protobuf.message import DecodeError

    try:
        graph = _read(version).meta_graphs[0]
        names = {child.local_name for each in _function_lists(graph) for child in each}
        found = {texts[0] for texts in _metadata_constants(graph)}
        if len(found) != 1 or not names >= _ALWAYS_CALLED:
            raise ModelError(
                f"{version} is not one export with its signatures. To save a loaded export "
                "again, give `tf.saved_model.save` the argument `signatures=loaded.signatures`."
            )
        metadata = json.loads(found.pop())
        step, state = _learnt(version)
    except (OSError, DecodeError, IndexError, ValueError, tf.errors.OpError) as error:
        raise ModelError(f"{version} is damaged. Copy the whole export again.") from error
    if not names >= {f"update_{learner}" for learner in metadata.get("learners", ())}:
        metadata = as_read_only(metadata)
    if "update_pairs" not in names:
        metadata.pop("update_pairs", None)
    # Marked as `publish` would, or a new state folder would start from these edits unawares.
    return metadata | ({"published": {"step": step, "state": state}} if step else {})


def remove_updates(version: Path) -> None:
    model = _read(version)
    (graph,) = model.meta_graphs
    for name in [name for name in graph.signature_def if name.startswith("update")]:
        del graph.signature_def[name]  # from where Serving and C++ hosts look
    for functions in _function_lists(graph):  # and from where Python hosts look
        for child in [child for child in functions if child.local_name.startswith("update")]:
            functions.remove(child)
    for texts in _metadata_constants(graph):  # and from what `status` says
        texts[0] = json.dumps(as_read_only(json.loads(texts[0]))).encode()
    (version / GRAPH).write_bytes(model.SerializeToString())


def _read(version: Path) -> Any:
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    return SavedModel.FromString((version / GRAPH).read_bytes())


def _function_lists(graph: Any) -> Iterator[Any]:
    """The members of a loaded model's `signatures`, and of its `functions`."""
    objects = graph.object_graph_def.nodes
    for child in objects[0].children:
        if child.local_name in ("signatures", "functions"):
            yield objects[child.node_id].children


def _metadata_constants(graph: Any) -> Iterator[Any]:
    """The values of each constant whose first is the JSON that `status` returns."""
    for function in graph.graph_def.library.function:
        for node in (node for node in function.node_def if node.op == "Const"):
            texts = node.attr["value"].tensor.string_val
            if texts and texts[0].startswith(b"{") and b'"export_id"' in texts[0]:
                yield texts


def _learnt(version: Path) -> tuple[int, str]:
    """The `step` and `state` in its variables. The export may lie inside a model of the user's."""
    import tensorflow as tf

    reader = tf.train.load_checkpoint(str(version / VARIABLES / VARIABLES))
    keys = reader.get_variable_to_shape_map()
    (state,) = (key for key in keys if "state/fingerprint/" in key)
    step = state.replace("state/fingerprint/", "state/step/")
    return int(reader.get_tensor(step)), reader.get_tensor(state).decode()
