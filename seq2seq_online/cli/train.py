"""Train a model on parallel text. Run again, or with --run_dir alone, it resumes."""

from absl import flags as absl_flags

from seq2seq_online.api.training import train
from seq2seq_online.cli.shared_flags import (
    DATA,
    define_languages,
    define_path,
    define_pretrained,
    define_set,
)
from seq2seq_online.config.settings import shipped_recipes
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.errors import ConfigError
from seq2seq_online.training.cluster import STRATEGIES


def define(flags: absl_flags.FlagValues) -> None:
    recipes = f"a YAML recipe, or one of {', '.join(shipped_recipes())}; else the run's"
    absl_flags.DEFINE_string("config", None, recipes, flags)
    define_path(flags, "train", f"the training pairs: {DATA}", required=False)
    weights = "for each --train, how many times a pass sees its pairs, as in 0.5,3"
    absl_flags.DEFINE_list("weights", None, weights, flags)
    define_path(flags, "dev", "pairs to score; else some are held out", required=False)
    define_languages(flags, required=False)
    define_path(flags, "run_dir", "for the vocabulary and checkpoints (required)", required=False)
    start = "start with this run's vocabulary and weights; it supplies --config and --languages"
    define_path(flags, "init_from", start, required=False)
    define_pretrained(flags, "fine-tune this model, by default with --config=fine_tune")
    devices = "auto uses every local GPU, and the workers of TF_CONFIG if that is set"
    absl_flags.DEFINE_enum("strategy", "auto", STRATEGIES, devices, flags)
    limit = "stop after this long, with a run that can be exported or resumed"
    absl_flags.DEFINE_float("max_minutes", None, limit, lower_bound=0, flag_values=flags)
    define_set(flags, "training.passes=4")


def run(flags: absl_flags.FlagValues) -> None:
    if not flags.run_dir:  # absl would name this flag alone
        raise ConfigError(
            "Give --run_dir, and for a new run --config, --train and --languages. "
            "See `seq2seq-online train --help`."
        )
    train(
        flags.config,
        flags.train,
        flags.languages,
        run_dir=flags.run_dir,
        weights=None if flags.weights is None else _numbers(flags.weights),
        dev=flags.dev,
        strategy=flags.strategy,
        settings=parse_overrides(flags.set),
        init_from=flags.init_from,
        pretrained=flags.pretrained,
        max_minutes=flags.max_minutes,
        own_process=True,
    )


def _numbers(texts: list[str]) -> list[float]:
    try:
        return list(map(float, texts))
    except ValueError:
        raise ConfigError(f"--weights={','.join(texts)}: give numbers, as in 0.5,3.") from None
