import itertools
import random

import pytest

from seq2seq_online.runtime.results import Status
from seq2seq_online.runtime.state.snapshots import MOST, Snapshots, thinned


@pytest.mark.parametrize("most_apart", [1, 10, 100])
def test_few_are_kept_yet_an_undo_replays_in_proportion_to_the_edits_age(most_apart):
    generator, kept = random.Random(most_apart), []
    for step in itertools.accumulate(generator.randint(1, most_apart) for _ in range(5000)):
        kept = thinned(0, [*kept, step])
        assert len(kept) <= MOST and kept[-1] == step
        if step > 20_000:
            break
        for age in (0, 10, 100, 1000):
            start = max((each for each in kept if each < step - age), default=0)
            assert step - start <= 12 * (age + 10) + 2 * most_apart


def test_half_a_snapshot_is_never_seen_and_is_cleared_away(tmp_path):
    snapshots = Snapshots(tmp_path)

    def write(folder):
        folder.mkdir()
        assert snapshots.all() == {}
        Snapshots(tmp_path)  # as the next process would, had this one been killed here
        assert not any(tmp_path.iterdir())

    snapshots.save(Status(1, "ab"), write)
    snapshots.save(Status(2, "cd"), lambda folder: folder.mkdir())
    assert snapshots.all() == {Status(2, "cd"): tmp_path / "2-cd"}
