"""Print the BLEU, chrF, TER and perplexity of a run or an export, as text or JSON."""

import json

from absl import flags as absl_flags

from seq2seq_online.api.evaluating import Evaluation, evaluate
from seq2seq_online.cli.shared_flags import DATA, define_path
from seq2seq_online.config.settings import DEFAULT_BEAM, DecodingSettings
from seq2seq_online.errors import ConfigError

FORMAT_VERSION = 1  # of the JSON


def define(flags: absl_flags.FlagValues) -> None:
    model = "one version, an export folder's newest, or a .keras file"
    define_path(flags, "model", model, required=False)
    define_path(flags, "run_dir", "the folder that `train` wrote, in its place", required=False)
    best = "take the run's weights with the best dev BLEU, not the newest"
    absl_flags.DEFINE_bool("best", False, best, flags)
    define_path(flags, "data", f"the pairs: {DATA}")
    most = DecodingSettings().max_beam_size
    absl_flags.DEFINE_integer("beam_size", DEFAULT_BEAM, "of the search", 1, most, flags)
    absl_flags.DEFINE_bool("json", False, "print one JSON object", flags)


def run(flags: absl_flags.FlagValues) -> None:
    if bool(flags.model) == bool(flags.run_dir):
        raise ConfigError("Give either --model, for an export, or --run_dir, for a run.")
    model = flags.model or flags.run_dir
    found = evaluate(
        model, flags.data, best=flags.best, beam_size=flags.beam_size, own_process=True
    )
    print(json.dumps({"format_version": FORMAT_VERSION, **found}) if flags.json else _text(found))


def _text(found: Evaluation) -> str:
    metrics = {"BLEU": found["bleu"], "chrF": found["chrf"], "TER": found["ter"]}
    rows = [(name, f"{n:.2f}", found["signatures"][name.lower()]) for name, n in metrics.items()]
    perplexity = "none" if found["perplexity"] is None else f"{found['perplexity']:.2f}"
    rows.append(("perplexity", perplexity, f"over {found['tokens']:,} tokens"))
    too_long = f"{found['too_long']:,} too long for the perplexity" if found["too_long"] else ""
    rows.append(("pairs", f"{found['pairs']:,}", too_long))
    return "\n".join(f"{name:10} {value:>7}  {note}".rstrip() for name, value, note in rows)
