"""Print log p(target | source) and the target's count of tokens, a line for each pair."""

from collections.abc import Callable, Iterator, Sequence

from seq2seq_online.api.data import reported
from seq2seq_online.api.loading import open_translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.corpus import Pair, read_segments
from seq2seq_online.errors import CorpusError, RefusedError
from seq2seq_online.runtime.results import Score
from seq2seq_online.runtime.translator import Translator

_WINDOW = 512  # pairs scored at once


def define(flags: Flags) -> None:
    flags.add_model()
    flags.add_data("data", "the pairs", required=True)


def run(flags: Flags) -> None:
    export = Export.find(flags.model)
    pairs = reported(read_segments, flags.data, export.languages)

    with open_translator(export) as translator:
        found = scores(translator, pairs, lambda index: f"{flags.data}, pair {index + 1}")
        for log_prob, tokens in found:
            print(f"{log_prob:.4f}\t{tokens}")


def scores(
    translator: Translator, pairs: Sequence[Pair], place: Callable[[int], str]
) -> Iterator[Score]:
    """If the model refuses a pair, halving finds it, and `place` names it by its index."""

    def score(window: Sequence[Pair], start: int) -> list[Score]:
        try:
            return translator.score(*zip(*window, strict=True))
        except RefusedError as error:
            if len(window) == 1:
                raise CorpusError(f"{place(start)}: {error}") from error
        half = len(window) // 2
        return score(window[:half], start) + score(window[half:], start + half)

    for start in range(0, len(pairs), _WINDOW):
        yield from score(pairs[start : start + _WINDOW], start)
