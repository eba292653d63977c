import itertools

import numpy as np
import pytest

from seq2seq_online.config import TrainingSettings
from seq2seq_online.text.subwords import END
from seq2seq_online.training.batches import Batch, Batcher, bucket_widths
from seq2seq_online.training.optimizers import learning_rate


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
