"""Print the BLEU, chrF, TER and perplexity of a run or an export, as text or JSON."""

import json

from seq2seq_online.api.evaluating import Evaluation, evaluate
from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.config.settings import DEFAULT_BEAM, DecodingSettings
from seq2seq_online.errors import ConfigError

FORMAT_VERSION = 1  # of the JSON


def define(flags: Flags) -> None:
    flags.add_path("model", "one version, an export folder to take its newest, or a .keras file")
    flags.add_path("run_dir", "in place of --model, the folder that `train` wrote")
    flags.add_bool("best", "take the run's weights with the best dev BLEU, not the newest")
    flags.add_data("data", "the pairs", required=True)
    most = DecodingSettings().max_beam_size
    flags.add_int("beam_size", DEFAULT_BEAM, "hypotheses kept while searching", most=most)
    flags.add_bool("json", "print one JSON object")


def run(flags: Flags) -> None:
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
