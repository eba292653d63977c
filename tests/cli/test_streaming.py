import itertools

import pytest

from seq2seq_online.cli.streaming import windows


def test_windows_keep_every_line_in_order():
    lines = [str(number) for number in range(10_000)]
    assert list(itertools.chain(*windows(lines))) == lines


def test_endless_input_is_not_read_far_ahead():
    counter = itertools.count()
    taken = sum(map(len, itertools.islice(windows(map(str, counter)), 8)))
    assert next(counter) - taken <= 2050


def test_long_lines_are_not_read_far_ahead():
    counter, line = itertools.count(), "a" * 2**20
    taken = list(map(len, itertools.islice(windows(line for _ in counter), 8)))
    assert max(taken) <= 5
    assert next(counter) - sum(taken) <= 10


def test_a_reading_error_follows_the_good_lines():
    def lines():
        yield from "abc"
        raise ValueError("line 4")

    seen = []
    with pytest.raises(ValueError, match="line 4"):
        for window in windows(lines()):
            seen += window
    assert seen == ["a", "b", "c"]
