"""Rerank a Moses n-best list by the mean of its score and the model's log-probability."""

import functools
import sys
import unicodedata

from absl import flags as absl_flags

from seq2seq_online.api.loading import open_translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.cli.score import scores
from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.corpus import Pair
from seq2seq_online.errors import CorpusError
from seq2seq_online.files import read_lines
from seq2seq_online.formats.n_best import parse_n_best


def define(flags: Flags) -> None:
    flags.add_model()
    flags.add_path("input", "the sources, one a line", required=True)
    flags.add_path("n_best_file", "lines of `LINE ||| TEXT ||| FEATURES ||| SCORE`", required=True)
    absl_flags.DEFINE_float("weight", 0.5, "the model's share in the new score", 0, 1, flags)
    flags.add_bool("best", "print only the best text, a line a source")


def run(flags: Flags) -> None:
    export, sources = Export.find(flags.model), list(read_lines(flags.input))
    name = str(flags.n_best_file)
    listed = list(parse_n_best(read_lines(flags.n_best_file), name, len(sources)))
    if not listed:
        raise CorpusError(f"{name} lists no translation. Check that it is the right file.")
    numbers, entries = zip(*listed, strict=True)
    composed = functools.partial(unicodedata.normalize, "NFC")  # as training data is
    pairs = [Pair(composed(sources[entry.segment]), composed(entry.text)) for entry in entries]

    with open_translator(export) as translator:
        found = scores(translator, pairs, lambda index: f"{name}, line {numbers[index]}")
        rescored = [
            entry._replace(
                features=f"{entry.features} seq2seq= {log_prob:.4f}".lstrip(),
                score=(1 - flags.weight) * entry.score + flags.weight * log_prob,
            )
            for entry, (log_prob, _) in zip(entries, found, strict=True)
        ]
    rescored.sort(key=lambda entry: (entry.segment, -entry.score))
    if flags.best:
        best = {entry.segment: entry.text for entry in reversed(rescored)}
        lines = [best.get(segment, "") for segment in range(len(sources))]
    else:
        lines = list(map(str, rescored))
    sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)  # UTF-8 in any locale
