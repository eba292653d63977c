"""Writes a trained model as a SavedModel."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from seq2seq_online.api.data import Data, PathLike, path_of, translations_of
from seq2seq_online.api.loading import Trained, find, load, outside_strategy
from seq2seq_online.artifact.folder import check_export_dir
from seq2seq_online.errors import ConfigError
from seq2seq_online.exporting.options import ExportOptions
from seq2seq_online.learners import DEFAULT_LEARNER
from seq2seq_online.runs.run import Run, check_ensemble
from seq2seq_online.startup import start_tensorflow


def export(
    model: "Trained | Sequence[Trained]",
    export_dir: PathLike,
    *,
    learner: str = DEFAULT_LEARNER,
    settings: Mapping[str, Any] | None = None,
    memory: Data | None = None,
    read_only: bool = False,
    xla: bool = False,
    best: bool = False,
    own_process: bool = False,
) -> Path:
    """Writes the next version in `export_dir`, and returns its folder. `model` is not changed.

    Args:
        model: A Keras model, a run folder or a `.keras` file. A list of them makes an ensemble,
            which is read-only.
        export_dir: Gets the folder `1`, then `2`, and so on, as TensorFlow Serving expects.
        learner: What the signature `update` uses.
        settings: The learner's settings and the export's limits, such as {"max_bytes": 2000}.
        memory: Pairs, or a corpus, that it remembers from the start.
        read_only: Leaves out the signatures that learn.
        xla: Faster, for hosts that have XLA.
        best: Takes a run's weights with the best dev BLEU, not its newest.
        own_process: If this call is what imports TensorFlow, it is made quiet, as for a verb.
    """
    options = ExportOptions.from_settings(settings or {}, learner, read_only, xla)
    given: Sequence[Any] = model if isinstance(model, list | tuple) else [model]
    found = [find(each, best) for each in given]
    if not found:
        raise ConfigError("The list of models is empty. Give at least one.")
    if runs := [each for each in found if isinstance(each, Run)]:
        check_ensemble(runs)
    folder = path_of(export_dir, "export_dir")
    check_export_dir(folder)
    if any(isinstance(each, Path) for each in found):  # only Keras can tell a file's languages
        start_tensorflow(own_process)
    sources = [load(each) if isinstance(each, Path) else each for each in found]
    if memory is not None:
        options = replace(options, memory=translations_of(memory, sources[0].languages))
        print(f"Exporting, with {len(options.memory):,} pairs for the memory", file=sys.stderr)
    folder.mkdir(parents=True, exist_ok=True)

    start_tensorflow(own_process)
    from seq2seq_online.exporting.saved_model import Member, export_members

    def write() -> Path:
        members = [
            Member.of_run(each, best) if isinstance(each, Run) else Member.of_model(each, number)
            for number, each in enumerate(sources, 1)
        ]
        return export_members(members, folder, options)

    return outside_strategy(write)
