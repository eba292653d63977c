"""Print log p(target | source) and the target's count of tokens, a line for each pair."""

from absl import flags as absl_flags

from seq2seq_online.artifact.folder import Export
from seq2seq_online.cli.scoring import scores
from seq2seq_online.cli.shared_flags import DATA, define_model, define_path
from seq2seq_online.corpus import read_segments, reporting
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.startup import start_tensorflow


def define(flags: absl_flags.FlagValues) -> None:
    define_model(flags)
    define_path(flags, "data", f"the pairs: {DATA}")


def run(flags: absl_flags.FlagValues) -> None:
    export = Export.find(flags.model)
    with reporting(flags.data) as report:
        pairs = read_segments(flags.data, export.languages, report=report)

    start_tensorflow(own_process=True)
    with Translator(export, learner=None) as translator:
        found = scores(translator, pairs, lambda index: f"{flags.data}, pair {index + 1}")
        for log_prob, tokens in found:
            print(f"{log_prob:.4f}\t{tokens}")
