"""Print log p(target | source) and the target's count of tokens, a line for each pair."""

from absl import flags as absl_flags

from seq2seq_online.cli.shared_flags import DATA, define_model, define_path
from seq2seq_online.corpus import Pair, read_segments
from seq2seq_online.errors import CorpusError, RefusedError
from seq2seq_online.export_folder import Export
from seq2seq_online.runtime.results import Score
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.startup import start_tensorflow

_WINDOW = 512


def define(flags: absl_flags.FlagValues) -> None:
    define_model(flags)
    define_path(flags, "data", f"the pairs: {DATA}")


def run(flags: absl_flags.FlagValues) -> None:
    export = Export.find(flags.model)
    pairs = read_segments(flags.data, export.languages)

    start_tensorflow(own_process=True)
    with Translator(export, learner=None) as translator:

        def score(window: list[Pair], start: int) -> list[Score]:
            """Halves a refused window until it can name the pair."""
            try:
                return translator.score(*zip(*window, strict=True))
            except RefusedError as error:
                if len(window) == 1:
                    raise CorpusError(f"{flags.data}, pair {start + 1}: {error}") from error
            half = len(window) // 2
            return score(window[:half], start) + score(window[half:], start + half)

        for start in range(0, len(pairs), _WINDOW):
            for log_prob, tokens in score(pairs[start : start + _WINDOW], start):
                print(f"{log_prob:.4f}\t{tokens}")
