import itertools
import random

import pytest

from seq2seq_online.runtime.results import Status
from seq2seq_online.runtime.state.snapshots import BUDGET, MOST, Snapshots, thinned

BASE = Status(0, "00")


@pytest.mark.parametrize("most_apart", [1, 10, 100])
def test_few_are_kept_yet_an_undo_replays_in_proportion_to_the_edits_age(most_apart):
    generator, kept = random.Random(most_apart), []
    for step in itertools.accumulate(generator.randint(1, most_apart) for _ in range(5000)):
        kept = thinned(0, [*kept, step], MOST)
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

    snapshots.save(Status(1, "ab"), write, BASE)
    snapshots.save(Status(2, "cd"), lambda folder: folder.mkdir(), BASE)
    assert snapshots.all() == {Status(2, "cd"): tmp_path / "2-cd"}


def sized(size, before_it_counts=lambda: None):
    def write(folder):
        folder.mkdir()
        with (folder / "data").open("wb") as file:
            file.truncate(size)
        before_it_counts()

    return write


@pytest.mark.parametrize("published_at", [10, 900])
def test_the_budget_holds_even_while_one_is_written_and_undo_stays_quick(tmp_path, published_at):
    snapshots, totals = Snapshots(tmp_path), []

    def measure():
        totals.append(sum(file.stat().st_size for file in tmp_path.rglob("data")))

    for step in range(10, 1001, 10):
        snapshots.save(Status(step, "ab"), sized(7_000_000 + 3000 * step, measure), BASE)
        if step == published_at:
            snapshots.save(BASE, sized(2_000_000, measure), BASE)
        for age in (0, 10, 100):
            start = max((s.step for s in snapshots.all() if s.step < step - age), default=0)
            assert step - start <= 12 * (age + 10)
    assert max(totals) <= BUDGET and len(totals) == 101
    assert BASE in snapshots.all() and len(snapshots.all()) == 4


def test_a_state_that_no_budget_would_hold_keeps_all_its_snapshots(tmp_path):
    snapshots = Snapshots(tmp_path)
    for step in range(1, 10):
        snapshots.save(Status(step, "ab"), sized(BUDGET), BASE)
    assert len(snapshots.all()) == MOST
