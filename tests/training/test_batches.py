import itertools

import numpy as np
import pytest

from seq2seq_online.config.settings import TrainingSettings, load_recipe
from seq2seq_online.text.subwords import END, FIRST_SUBWORD
from seq2seq_online.training.batches import Batch, Batcher, bucket_widths
from seq2seq_online.training.optimizers import learning_rate
from seq2seq_online.training.splitting import Splitter


def rows(batch):
    trimmed = [[tuple(ids[ids > 0]) for ids in side] for side in batch]
    return [pair for pair in zip(*trimmed, strict=True) if pair[1]]


@pytest.mark.parametrize("seed", range(5))
def test_a_pass_holds_each_pair_once_in_a_few_shapes(seed):
    random = np.random.default_rng(seed)
    ids, ends = random.integers(4, 99, [2, 203, 30]), random.integers(0, 30, [2, 203, 1])
    position = np.arange(30)
    pairs = Batch(*np.where(position < ends, ids, np.where(position == ends, END, 0)))
    settings = TrainingSettings(passes=1, batch_size=16, batch_tokens=200, buckets=3, seed=seed)
    one, three = Batcher(pairs, settings), Batcher(pairs, settings, replicas=3)

    batches = list(one.batches(0))
    assert len(batches) == one.steps_per_pass
    assert sorted(pair for batch in batches for pair in rows(batch)) == sorted(rows(pairs))
    assert len({(batch.source.shape, batch.target.shape) for batch in batches}) <= 3
    assert all(len(batch.source) <= 16 and batch.target.size <= 200 for batch in batches)
    assert list(map(rows, three.batches(0))) == list(map(rows, batches))
    assert all(len(batch.source) % 3 == 0 for batch in three.batches(0))
    assert list(map(rows, one.batches(1))) != list(map(rows, batches))


@pytest.mark.parametrize("seed", range(5))
def test_no_other_widths_need_less_padding(seed):
    lengths = np.random.default_rng(seed).geometric(0.2, 60)

    def cells(widths):
        return sum(min(width for width in widths if width >= length) for length in lengths)

    choices = itertools.combinations(range(1, lengths.max()), 2)
    assert cells(bucket_widths(lengths, 3)) == min(cells([*c, lengths.max()]) for c in choices)


def test_the_rate_rises_holds_and_falls():
    settings = TrainingSettings(passes=1, learning_rate=4.0, warmup=0.2, decay=0.4)
    assert [learning_rate(settings, step, 10) for step in range(10)] == [2, *[4] * 6, 3, 2, 1]


def test_the_lstm_papers_rate_is_halved_every_half_pass_after_five():
    settings = load_recipe("sutskever_2014").training
    rates = [learning_rate(settings, step, 30) for step in range(30)]  # four steps a pass
    assert rates == pytest.approx(0.7 / np.repeat([1, 2, 4, 8, 16, 32], [20, 2, 2, 2, 2, 2]))


@pytest.mark.parametrize("joint", [False, True])
def test_split_subwords_spell_the_same_text_and_a_copy_is_split_alike(joint):
    spellings = [b""] * FIRST_SUBWORD + b"a b c ab bc abc abcab".split()
    random, split, grown = np.random.default_rng(0), Splitter(spellings, 0.3, joint), 0
    for _ in range(200):
        ids = [*random.integers(FIRST_SUBWORD, len(spellings), 4), END]
        before = np.pad(ids, (0, random.integers(6)))
        source, target = before.copy(), before.copy()
        split(source, target, random)
        assert b"".join(spellings[n] for n in source) == b"".join(spellings[n] for n in before)
        assert source[np.count_nonzero(source) - 1] == END
        assert target.tolist() == (source if joint else before).tolist()
        grown += np.count_nonzero(source) > len(ids)
    assert 40 < grown < 120
