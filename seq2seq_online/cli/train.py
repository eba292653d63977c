"""Train a model on parallel text. Run again, or with --run_dir alone, it resumes."""

from absl import flags as absl_flags

from seq2seq_online.api.training import train
from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.config.settings import shipped_recipes
from seq2seq_online.errors import ConfigError
from seq2seq_online.training.cluster import STRATEGIES


def define(flags: Flags) -> None:
    recipes = ", ".join(shipped_recipes())
    flags.add_text("config", f"a YAML recipe, or one of {recipes}; else the run's")
    flags.add_data("train", "the training pairs")
    weights = "for each --train, how many times a pass sees its pairs, as in 0.5,3"
    absl_flags.DEFINE_list("weights", None, weights, flags)
    flags.add_data("dev", "pairs to score, in place of some that are held out of --train")
    flags.add_languages()
    flags.add_path("run_dir", "for the vocabulary and checkpoints (required)")
    start = "start with this run's vocabulary and weights; it supplies --config and --languages"
    flags.add_path("init_from", start)
    flags.add_pretrained("fine-tune this model, by default with --config=fine_tune")
    devices = "auto uses every local GPU, and the workers of TF_CONFIG if that is set"
    absl_flags.DEFINE_enum("strategy", "auto", STRATEGIES, devices, flags)
    limit = "stop after this long, with a run that can be exported or resumed"
    absl_flags.DEFINE_float("max_minutes", None, limit, lower_bound=0, flag_values=flags)
    flags.add_set("training.passes=4")


def run(flags: Flags) -> None:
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
        settings=flags.overrides(),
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
