"""All that comes before the first step: the dev set, the vocabularies and the batches."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from seq2seq_online.corpus import Pair
from seq2seq_online.files import write_atomically
from seq2seq_online.runs.run import Run
from seq2seq_online.runs.vocabularies import copy_vocabularies, learn_vocabularies, load_codec
from seq2seq_online.text.codec import Codec
from seq2seq_online.training.batches import Batcher
from seq2seq_online.training.devices import Team
from seq2seq_online.training.examples import EncodedCorpus, hold_out, masked_sentences
from seq2seq_online.training.splitting import Splitter

# Made-up spans follow from the seed. The vocabulary must not, or runs could form no ensemble.
_VOCABULARY_SEED = 1


class Prepared(NamedTuple):
    codec: Codec
    batcher: Batcher
    dev: Sequence[Pair]
    summary: str


def prepare(
    run: Run, pairs: Sequence[Pair], dev: Sequence[Pair], team: Team, replicas: int
) -> Prepared:
    recipe, settings = run.recipe, run.recipe.training
    held: list[Pair] = []
    if run.holds_out:
        pairs, held = hold_out(pairs, settings.dev_segments)
    sentences = masked_sentences(pairs, recipe, settings.seed)
    if team.is_chief and not run.has_checkpoint():
        if held:
            with write_atomically(run.held_out) as file:
                lines = (json.dumps(pair._asdict(), ensure_ascii=False) for pair in held)
                file.writelines(f"{line}\n".encode() for line in lines)
        if run.init_from:
            copy_vocabularies(run, Run.open(run.init_from))
        elif settings.seed == _VOCABULARY_SEED:
            learn_vocabularies(run, sentences)
        else:
            learn_vocabularies(run, masked_sentences(pairs, recipe, _VOCABULARY_SEED))
    team.chiefs()

    codec = load_codec(run)
    examples = EncodedCorpus(sentences, codec.source, codec.target, settings.max_tokens)
    split = None
    if rate := settings.subword_splits:
        split = Splitter(codec.source.spellings.numpy(), rate, recipe.vocabulary.joint)
    summary = f"{len(examples):,} pairs ({len(sentences) - len(examples):,} left out as too long"
    summary += f", {len(held):,} held out as a dev set)" if held else ")"
    return Prepared(codec, Batcher(examples, settings, replicas, split), dev or held, summary)
