"""Every verb that reads DATA says what it skipped, before it starts on the long work."""

import importlib
import stat

import pytest

from seq2seq_online import cli
from seq2seq_online.experiments.sweep import study

COMMANDS = [
    "train --config=tiny --languages=en,es --run_dir=out --train=poor.po",
    "train --config=tiny --languages=en,es --run_dir=out --train=good.tsv --dev=poor.po",
    "score --model={} --data=poor.po",
    "simulate --model={} --output_dir=out --data=poor.po",
    "simulate --model={} --output_dir=out --data=good.tsv --held_out=poor.po",
    "analyze --model={} --output_dir=out --data=poor.po",
    "analyze --model={} --output_dir=out --data=good.tsv --train=poor.po",
    "sweep --model={} --output_dir=out --config=quick --dev=good.tsv --test=poor.po",
]


def interrupt(*args, **kwargs):
    raise KeyboardInterrupt


@pytest.mark.parametrize("command", COMMANDS)
def test_skipped_units_are_counted_as_corpus_counts_them(
    command, export, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    fuzzy = "".join(f'#, fuzzy\nmsgid "Go {n}"\nmsgstr "Ve"\n\n' for n in range(9))
    (tmp_path / "poor.po").write_text(f'{fuzzy}msgid "No"\nmsgstr "No"\n')
    (tmp_path / "good.tsv").write_text("en\tes\nGo\tVe\n")
    assert cli.run(["corpus", "--data=poor.po", "--languages=en,es"]) == 0
    counts = capsys.readouterr().out
    assert "fuzzy: 9" in counts

    arguments = command.format(export).split()
    verb = importlib.import_module(f"seq2seq_online.cli.{arguments[0]}")
    monkeypatch.setattr(verb, "start_tensorflow", interrupt, raising=False)
    monkeypatch.setattr("seq2seq_online.api.training.start_tensorflow", interrupt)
    monkeypatch.setattr("seq2seq_online.api.loading.start_tensorflow", interrupt)
    monkeypatch.setattr(study, "run_sweep", interrupt)
    assert cli.run(arguments) == 130
    assert capsys.readouterr().err == f"poor.po\n{counts}"
    if "=out" in command:
        assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o700
