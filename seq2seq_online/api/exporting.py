"""Writes a trained model as a SavedModel."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from seq2seq_online.api.data import (
    Data,
    PathLike,
    languages_of,
    path_of,
    read_terms,
    translations_of,
)
from seq2seq_online.api.loading import (
    Trained,
    find,
    load,
    load_pretrained,
    outside_strategy,
    source_of,
)
from seq2seq_online.artifact.folder import check_export_dir
from seq2seq_online.config.settings import TransformerSettings
from seq2seq_online.errors import ConfigError
from seq2seq_online.exporting.options import ExportOptions
from seq2seq_online.formats.units import Languages
from seq2seq_online.learners import DEFAULT_LEARNER
from seq2seq_online.runs.run import Run, check_ensemble
from seq2seq_online.runtime.arguments import Terms, as_terms
from seq2seq_online.startup import start_tensorflow

_NO_XLA = "XLA cannot compile a Transformer's search. Leave --xla out."


def export(
    model: "Trained | Sequence[Trained] | None" = None,
    export_dir: PathLike = "",
    *,
    pretrained: PathLike | None = None,
    languages: str | Iterable[str] | None = None,
    learner: str = DEFAULT_LEARNER,
    learners: str | Iterable[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    memory: Data | None = None,
    glossary: PathLike | None = None,
    terms: Terms | None = None,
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
        pretrained: In place of `model`, what `load_pretrained` takes. This needs less RAM.
        languages: Those of `pretrained`: source, then target.
        learner: What the signature `update` uses.
        learners: Those that get an `update_NAME` signature, beside `learner`. By default, all
            for a recurrent model, and no other for a Transformer.
        settings: The learner's settings and the export's limits, such as {"max_bytes": 2000}.
        memory: Pairs, or a corpus, that it remembers from the start.
        glossary: A file of terms that it obeys: TBX, a table or OmegaT's glossary.
        terms: Further terms, each a Term or (source, target).
        read_only: Leaves out the signatures that learn.
        xla: Faster, for hosts that have XLA.
        best: Takes a run's weights with the best dev BLEU, not its newest.
        own_process: If this call is what imports TensorFlow, it is made quiet, as for a verb.
    """
    others = _learners_of(learners, read_only)
    options = ExportOptions.from_settings(settings or {}, learner, read_only, xla, others)
    options = replace(options, terms=as_terms(() if terms is None else terms))
    folder = path_of(export_dir, "export_dir")
    if (model is None) == (pretrained is None):
        raise ConfigError("Give one model to export: either --run_dir or --pretrained.")
    if (pretrained is None) != (languages is None):
        raise ConfigError(
            "Give --languages with --pretrained, as in en,fr, and only then: a run knows its own."
        )
    if pretrained is not None and languages is not None:
        if best:
            raise ConfigError("Only a run folder has `best` weights. Leave --best out.")
        if xla:
            raise ConfigError(_NO_XLA)
        source, codes = source_of(pretrained), languages_of(languages)
        check_export_dir(folder)
        options = _with_contents(options, memory, glossary, codes)
        return outside_strategy(
            partial(_export_pretrained, source, codes, folder, options, own_process)
        )

    given: Sequence[Any] = model if isinstance(model, list | tuple) else [model]
    found = [find(each, best) for each in given]
    if not found:
        raise ConfigError("The list of models is empty. Give at least one.")
    if runs := [each for each in found if isinstance(each, Run)]:
        check_ensemble(runs)
    if xla and any(isinstance(run.recipe.model, TransformerSettings) for run in runs):
        raise ConfigError(_NO_XLA)
    check_export_dir(folder)
    if any(isinstance(each, Path) for each in found):  # only Keras can tell a file's languages
        start_tensorflow(own_process)
    sources = [load(each) if isinstance(each, Path) else each for each in found]
    options = _with_contents(options, memory, glossary, sources[0].languages)

    start_tensorflow(own_process)
    from seq2seq_online.exporting.saved_model import Member, export_members

    def write() -> Path:
        members = [
            Member.of_run(each, best) if isinstance(each, Run) else Member.of_model(each, number)
            for number, each in enumerate(sources, 1)
        ]
        return export_members(members, folder, options)

    return outside_strategy(write)


def _export_pretrained(
    source: str, codes: Languages, folder: Path, options: ExportOptions, own_process: bool
) -> Path:
    model = load_pretrained(source, codes, own_process=own_process)
    from seq2seq_online.exporting.saved_model import Member, export_members

    # Nobody else has this model, so the export may freeze it, and needs no copy.
    member = Member(source, model.network, model.codec, codes, model.recipe.spans, model.origin)
    return export_members([member], folder, options)


def _learners_of(given: str | Iterable[str] | None, read_only: bool) -> list[str] | None:
    if given is None:
        return None
    if read_only:
        raise ConfigError("A --read_only export has no learners. Leave it or --learners out.")
    if isinstance(given, str):
        return [name.strip() for name in given.split(",") if name.strip()]
    return list(given) if isinstance(given, Iterable) else [given]


def _with_contents(
    options: ExportOptions, memory: Data | None, glossary: PathLike | None, languages: Languages
) -> ExportOptions:
    if glossary is not None:
        options = replace(options, terms=[*read_terms(glossary, languages), *options.terms])
        print(f"Exporting, with {len(options.terms):,} terms", file=sys.stderr)
    if memory is None:
        return options
    pairs = translations_of(memory, languages)
    print(f"Exporting, with {len(pairs):,} pairs for the memory", file=sys.stderr)
    return replace(options, memory=pairs)
