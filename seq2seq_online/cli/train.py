"""Train a model on parallel text. Run again, it resumes."""

import sys

from absl import flags as absl_flags

from seq2seq_online.cli.shared_flags import DATA, define_languages, define_path, define_set
from seq2seq_online.config import load_recipe, shipped_recipes
from seq2seq_online.corpus import read_pairs
from seq2seq_online.settings import parse_overrides
from seq2seq_online.startup import start_tensorflow
from seq2seq_online.training.run import Run, sole_trainer


def define(flags: absl_flags.FlagValues) -> None:
    recipes = f"a YAML recipe, or one of {', '.join(shipped_recipes())} (required)"
    absl_flags.DEFINE_string("config", None, recipes, flags, required=True)
    define_path(flags, "train", f"the training pairs: {DATA}")
    define_path(flags, "dev", "pairs to score after each pass", required=False)
    define_languages(flags)
    define_path(flags, "run_dir", "where the vocabulary and checkpoints go")
    strategies = ["auto", "one", "mirrored"]
    absl_flags.DEFINE_enum("strategy", "auto", strategies, "auto uses every local GPU", flags)
    limit = "stop after this long, with a run that can be exported or resumed"
    absl_flags.DEFINE_float("max_minutes", None, limit, lower_bound=0, flag_values=flags)
    define_set(flags, "training.passes=4")


def run(flags: absl_flags.FlagValues) -> None:
    recipe = load_recipe(flags.config, parse_overrides(flags.set))
    dev = read_pairs(flags.dev, flags.languages) if flags.dev else []
    pairs = read_pairs(flags.train, flags.languages)
    with sole_trainer(flags.run_dir):
        training_run = Run.start_or_resume(flags.run_dir, recipe, flags.languages, pairs)

        start_tensorflow(own_process=True)
        from seq2seq_online.training.loop import choose_strategy, train

        if not train(training_run, pairs, dev, choose_strategy(flags.strategy), flags.max_minutes):
            print("Stopped at --max_minutes. Export the run, or resume it.", file=sys.stderr)
