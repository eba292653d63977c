"""Writes what a model has learnt as a new version: the same graph, with other variables."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from seq2seq_online.artifact.folder import GRAPH, VARIABLES, Export, new_version, write_metadata
from seq2seq_online.artifact.warmup import write_warmup
from seq2seq_online.errors import ModelError

_READ_ONLY: dict[str, Any] = {"default_learner": None, "learners": {}}


def publish(
    export: Export,
    save_variables: Callable[[Path], None],
    learnt: tuple[int, str],
    export_dir: Path,
    read_only: bool,
    is_swap: bool = False,
) -> Path:
    original = _original(export)
    published = dict(zip(["step", "state"], learnt, strict=True))
    metadata = export.metadata | {"published": published} | (_READ_ONLY if read_only else {})

    def write(draft: Path) -> None:
        (draft / "assets").mkdir(parents=True)
        for file in [original / GRAPH, *original.glob("assets/*")]:
            shutil.copyfile(file, draft / file.relative_to(original))
        if read_only:
            _remove_updates(draft / GRAPH, export.id)
        save_variables(draft / VARIABLES)
        write_metadata(draft, metadata)
        write_warmup(draft, metadata)

    return new_version(export_dir, write, is_swap=is_swap)


def _original(export: Export) -> Path:
    """A version with this graph. The one that was loaded may have been cleared away since."""
    for version in export.relatives():
        if version.metadata["learners"] == export.metadata["learners"]:
            return version.folder
    raise ModelError(f"{export.folder} is gone, and publishing copies its graph. Put it back.")


def _remove_updates(path: Path, export_id: str) -> None:
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    model = SavedModel.FromString(path.read_bytes())
    (graph,) = model.meta_graphs
    updates = [name for name in graph.signature_def if name.startswith("update")]
    for name in updates:  # from where Serving and C++ hosts look
        del graph.signature_def[name]
    objects = graph.object_graph_def.nodes  # and from where Python hosts look
    (signatures,) = (
        objects[c.node_id] for c in objects[0].children if c.local_name == "signatures"
    )
    for child in [child for child in signatures.children if child.local_name in updates]:
        signatures.children.remove(child)
    for function in graph.graph_def.library.function:  # and from what `status` says
        for node in (node for node in function.node_def if node.op == "Const"):
            texts = node.attr["value"].tensor.string_val
            if texts and texts[0].startswith(b"{") and export_id.encode() in texts[0]:
                texts[0] = json.dumps(json.loads(texts[0]) | _READ_ONLY).encode()
    path.write_bytes(model.SerializeToString())
