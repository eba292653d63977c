"""Write a run as one SavedModel that translates and learns. Prints the new version's folder."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from absl import flags as absl_flags

from seq2seq_online.artifact.folder import check_export_dir
from seq2seq_online.cli.shared_flags import DATA, define_path, define_set
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.corpus import read_translations, reporting
from seq2seq_online.exporting.options import ExportOptions
from seq2seq_online.learners import DEFAULT_LEARNER, LEARNERS
from seq2seq_online.runs.run import Run, check_ensemble
from seq2seq_online.startup import start_tensorflow


def define(flags: absl_flags.FlagValues) -> None:
    define_path(flags, "run_dir", "the folder that `train` wrote; A,B,C makes an ensemble")
    best = "take the pass with the best dev BLEU, not the newest weights"
    absl_flags.DEFINE_bool("best", False, best, flags)
    define_path(flags, "export_dir", "gets a numbered version: 1, then 2, and so on")
    absl_flags.DEFINE_enum("learner", DEFAULT_LEARNER, list(LEARNERS), "what `update` uses", flags)
    define_set(flags, "learning_rate=0.002")
    define_path(flags, "memory", f"pairs that it remembers from the start: {DATA}", required=False)
    absl_flags.DEFINE_bool("read_only", False, "leave out the update signatures", flags)
    absl_flags.DEFINE_bool("xla", False, "faster, for hosts that have XLA", flags)


def run(flags: absl_flags.FlagValues) -> None:
    settings = parse_overrides(flags.set)
    options = ExportOptions.from_settings(settings, flags.learner, flags.read_only, flags.xla)
    # A folder's own name may hold a comma.
    folders = [flags.run_dir] if flags.run_dir.exists() else str(flags.run_dir).split(",")
    runs = [Run.open(Path(os.path.expanduser(folder))) for folder in folders]  # noqa: PTH111
    for training_run in runs:
        training_run.check_trained(flags.best)
    check_ensemble(runs)
    check_export_dir(flags.export_dir)
    if flags.memory:
        with reporting(flags.memory) as report:
            memory = read_translations(flags.memory, runs[0].languages, report=report)
        options = replace(options, memory=memory)
        print(f"Exporting, with {len(memory):,} pairs for the memory", file=sys.stderr)
    flags.export_dir.mkdir(parents=True, exist_ok=True)

    start_tensorflow(own_process=True)
    from seq2seq_online.exporting.saved_model import export_runs

    print(export_runs(runs, flags.export_dir, options, flags.best))
