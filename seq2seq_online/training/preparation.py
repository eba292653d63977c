"""All that comes before the first step: the dev set, the vocabularies and the batches."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from seq2seq_online.corpus import Pair, spool_pairs
from seq2seq_online.runs.loading import load_codec, read_vocabularies
from seq2seq_online.runs.run import Part, Run
from seq2seq_online.text.codec import vocabularies_of
from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.training.batches import Batcher
from seq2seq_online.training.devices import Team
from seq2seq_online.training.examples import EncodedCorpus, held_out_rows, masked_sentences
from seq2seq_online.training.splitting import Splitter

# Made-up spans follow from the seed. The vocabulary must not, or runs could form no ensemble.
_VOCABULARY_SEED = 1


class Prepared(NamedTuple):
    batcher: Batcher
    dev: Sequence[Pair]
    summary: str


def prepare(
    run: Run, pairs: Sequence[Pair], dev: Sequence[Pair], team: Team, replicas: int
) -> Prepared:
    recipe, settings = run.recipe, run.recipe.training
    held_rows = held_out_rows(len(pairs), settings.dev_segments) if run.holds_out else set()
    held = [pairs[row] for row in sorted(held_rows)]
    parts, weights = zip(*_parts(run, pairs, held_rows), strict=True)

    def masked(seed: int, find: SpanFinder | None) -> list[Sequence[Pair]]:
        return [masked_sentences(part, recipe, seed, find) for part in parts]

    if team.is_chief and not run.has_checkpoint():
        if held:
            run.write_held_out(held)
        if run.init_from:
            run.write_vocabularies(read_vocabularies(Run.open(run.init_from)))
        elif not run.imported_from:
            seen = masked(_VOCABULARY_SEED, None)
            joined = seen[0] if len(seen) == 1 else spool_pairs(chain(*seen))
            run.write_vocabularies(vocabularies_of(recipe.vocabulary, joined))
    team.chiefs()

    codec = load_codec(run)
    sentences = masked(settings.seed, codec.find_spans)
    examples = EncodedCorpus(sentences, codec.source, codec.target, settings.max_tokens)
    split = None
    if rate := settings.subword_splits:
        split = Splitter(codec.source.spellings.numpy(), rate, recipe.vocabulary.joint)
    too_long = sum(map(len, sentences)) - len(examples)
    summary = f"{len(examples):,} pairs ({too_long:,} left out as too long"
    summary += f", {len(held):,} held out as a dev set)" if held else ")"
    each_pairs_weight = None
    if run.mix:
        each_pairs_weight = np.repeat(weights, examples.sizes)
        mixed = zip(examples.sizes, weights, strict=True)
        summary += ", mixed as " + " and ".join(f"{n:,} at weight {w:g}" for n, w in mixed)
    batcher = Batcher(examples, settings, replicas, split, each_pairs_weight)
    return Prepared(batcher, dev or held, summary)


def _parts(
    run: Run, pairs: Sequence[Pair], held_rows: set[int]
) -> Iterator[tuple[Sequence[Pair], float]]:
    """Each corpus without its held-out pairs, and its weight."""
    if not run.mix and not held_rows:
        yield pairs, 1.0
        return
    rows = enumerate(pairs)
    for size, weight in run.mix or [Part(len(pairs), 1.0)]:
        if kept := spool_pairs(pair for row, pair in islice(rows, size) if row not in held_rows):
            yield kept, weight
