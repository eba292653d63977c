"""A flag that names data may be repeated. No other drops a value in silence."""

import importlib

import pytest

from seq2seq_online import cli
from seq2seq_online.cli.shared_flags import DATA, Flags
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.corpus import read_pairs
from seq2seq_online.errors import ConfigError

CORPUS = ["corpus", "--languages=en,es"]
OLD, NEW = ("Open it.", "Ábralo."), ("Save it.", "Guárdelo.")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, pair in {"old.tsv": OLD, "new.tsv": NEW}.items():
        (tmp_path / name).write_text("\t".join(pair) + "\n", encoding="utf-8")


def test_data_given_twice_is_read_in_order_and_each_file_once(tmp_path):
    (tmp_path / "flags").write_text("--data=old.tsv\n--languages=en,es\n")
    flags = ["--flagfile=flags", "--data=new.tsv", "--data=./old.tsv", "--output=both.jsonl"]
    assert cli.run([*CORPUS, *flags]) == 0
    assert read_pairs("both.jsonl", ("en", "es")) == [OLD, NEW]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--data=missing.tsv --data=old.tsv", "missing.tsv: no such file"),
        ("--data=old.tsv --data=new.tsv --output=old.tsv", "old.tsv"),
        ("--data=old.tsv --output=a.tsv --output=b.tsv", "--output is given twice, as a.tsv and"),
        ("--data=old.tsv --keep_unreviewed --nokeep_unreviewed", "--keep_unreviewed is given"),
        ("--data=old.tsv --flagfile=flags", "--languages is given twice, as en,es and as en,fr"),
    ],
)
def test_a_repeat_that_would_lose_something_is_refused(tmp_path, capsys, flags, named):
    (tmp_path / "flags").write_text("--languages=en,fr\n")
    assert cli.run([*CORPUS, *flags.split()]) == 2
    assert named in capsys.readouterr().err
    assert read_pairs("old.tsv", ("en", "es")) == [OLD]


def test_erase_refuses_two_memories_though_export_takes_two(capsys):
    assert (
        cli.run(["erase", "--model=m", "--state_dir=s", "--all", "--memory=1", "--memory=2"]) == 2
    )
    assert "--memory is given twice, as 1 and as 2" in capsys.readouterr().err


def test_a_setting_with_two_values_is_refused():
    assert parse_overrides(["a=1.5", "a=1.5"]) == {"a": 1.5}
    with pytest.raises(ConfigError, match="a twice, as 1 and as 2"):
        parse_overrides(["a=1", "a=2"])


@pytest.mark.parametrize("verb", cli.VERBS)
def test_every_flag_that_names_data_can_be_repeated(verb):
    flags = Flags()
    importlib.import_module(f"seq2seq_online.cli.{verb}").define(flags)
    single = [n for n in flags if DATA in flags[n].help and "repeat" not in flags[n].help]
    assert single == []
