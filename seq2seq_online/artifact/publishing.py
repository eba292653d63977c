"""Writes what a model has learnt as a new version: the same graph, with other variables."""

import shutil
from collections.abc import Callable
from pathlib import Path

from seq2seq_online.artifact.folder import Export, new_version, write_metadata
from seq2seq_online.artifact.graph_file import GRAPH, VARIABLES, as_read_only, remove_updates
from seq2seq_online.artifact.warmup import write_warmup
from seq2seq_online.errors import ModelError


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
    metadata = export.metadata | {"published": published}
    if read_only:
        metadata = as_read_only(metadata)

    def write(draft: Path) -> None:
        (draft / "assets").mkdir(parents=True)
        for file in [original / GRAPH, *original.glob("assets/*")]:
            shutil.copyfile(file, draft / file.relative_to(original))
        if read_only:
            remove_updates(draft)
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
