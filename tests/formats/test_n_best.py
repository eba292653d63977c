import pytest

from seq2seq_online.errors import CorpusError
from seq2seq_online.formats.n_best import Entry, parse_n_best


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("1 ||| a b  ||| LM0= -4 TM0= 1 2 ||| -7.5", Entry(1, "a b", "LM0= -4 TM0= 1 2", -7.5)),
        ("0|||12|||-3|||1e-2", Entry(0, "12", "-3", 0.01)),
        ("0 |||  |||  ||| 0", Entry(0, "", "", 0)),
        ("0 ||| a ||| b ||| F= 1 ||| 2", Entry(0, "a ||| b", "F= 1", 2)),
        ("0 ||| a ||| F= 1 ||| 2 ||| 0-0 1-1", Entry(0, "a", "F= 1", 2, ("0-0 1-1",))),
    ],
)
def test_a_line_is_read_and_written_back(line, entry):
    assert list(parse_n_best(["", line, str(entry)], "list", 2)) == [(2, entry), (3, entry)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("only text", "write it as"),
        ("0 ||| text ||| -1", "write it as"),
        ("x ||| text ||| F= 1 ||| -1", "write it as"),
        ("0 ||| text ||| F= 1 ||| nan", "finite score"),
        ("2 ||| text ||| F= 1 ||| -1", "no segment 2"),
        ("-1 ||| text ||| F= 1 ||| -1", "no segment -1"),
    ],
)
def test_a_bad_line_is_named(line, message):
    with pytest.raises(CorpusError, match=f"list, line 1: .*{message}"):
        list(parse_n_best([line], "list", 2))
