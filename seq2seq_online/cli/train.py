"""Train a model on parallel text. Run again, it resumes."""

import sys
from contextlib import nullcontext

from absl import flags as absl_flags

from seq2seq_online.cli.shared_flags import DATA, define_languages, define_path, define_set
from seq2seq_online.config.settings import load_recipe, shipped_recipes
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.corpus import iter_pairs, read_pairs, reporting, spool_pairs
from seq2seq_online.runs.run import Run, sole_trainer
from seq2seq_online.startup import start_tensorflow
from seq2seq_online.training.cluster import STRATEGIES, find_place


def define(flags: absl_flags.FlagValues) -> None:
    recipes = f"a YAML recipe, or one of {', '.join(shipped_recipes())} (required)"
    absl_flags.DEFINE_string("config", None, recipes, flags, required=True)
    define_path(flags, "train", f"the training pairs: {DATA}")
    define_path(
        flags, "dev", "pairs to score after each pass; else some are held out", required=False
    )
    define_languages(flags)
    define_path(flags, "run_dir", "where the vocabulary and checkpoints go")
    define_path(flags, "init_from", "start with this run's vocabulary and weights", required=False)
    devices = "auto uses every local GPU, and the workers of TF_CONFIG if that is set"
    absl_flags.DEFINE_enum("strategy", "auto", STRATEGIES, devices, flags)
    limit = "stop after this long, with a run that can be exported or resumed"
    absl_flags.DEFINE_float("max_minutes", None, limit, lower_bound=0, flag_values=flags)
    define_set(flags, "training.passes=4")


def run(flags: absl_flags.FlagValues) -> None:
    recipe = load_recipe(flags.config, parse_overrides(flags.set))
    strategy_name = flags.strategy
    if recipe.is_model_parallel and strategy_name == "auto":
        strategy_name = "one"
    place = find_place(strategy_name)
    with reporting(flags.dev) as report:
        dev = read_pairs(flags.dev, flags.languages, report=report) if flags.dev else []
    with reporting(flags.train) as report:
        pairs = spool_pairs(iter_pairs(flags.train, flags.languages, report=report))

    def open_run() -> Run:
        how = {"hold_out": not dev, "init_from": flags.init_from, "chief": place.is_chief}
        return Run.start_or_resume(flags.run_dir, recipe, flags.languages, pairs, **how)

    with sole_trainer(flags.run_dir) if place.is_chief else nullcontext():
        chiefs_run = open_run() if place.is_chief else None

        start_tensorflow(own_process=True)
        from seq2seq_online.training.devices import Team, choose_strategy
        from seq2seq_online.training.loop import train

        strategy = choose_strategy(strategy_name)
        Team(strategy).chiefs()  # the others wait until the chief has started the run
        if not train(chiefs_run or open_run(), pairs, dev, strategy, flags.max_minutes):
            print("Stopped at --max_minutes. Export the run, or resume it.", file=sys.stderr)
