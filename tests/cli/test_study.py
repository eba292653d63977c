"""`sweep`, with a real model."""

import json
import shlex
from dataclasses import asdict

from seq2seq_online import cli
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.corpus import Pair
from seq2seq_online.exporting.options import ExportOptions
from tests import toy

CLIENT = [Pair(s, t.replace("archivo", "informe")) for s, t in toy.pairs() if "file" in s]


def test_the_winners_flags_give_its_test_result_in_a_fresh_model(
    export, graph, hosts, tmp_path, capsys
):
    dev = toy.write_aligned(tmp_path / "dev", CLIENT[:12])
    test = toy.write_aligned(tmp_path / "test", CLIENT[12:24])
    (grid := tmp_path / "grid.yaml").write_text("learners: {memory: , adagrad: {learning_rate: 0}}")
    task = [f"--model={export}", f"--dev={dev}", f"--test={test}"]
    assert cli.run(["sweep", f"--config={grid}", *task, f"--output_dir={tmp_path}"]) == 0
    flags = shlex.split(capsys.readouterr().out.partition("Export with: ")[2].splitlines()[0])

    learnt, idle = json.loads((tmp_path / "sweep.json").read_bytes())["tasks"]["en-es"]["dev"]
    assert learnt["gain"] > 0 and idle["gain"] == 0  # so nothing lingered from the cell before
    settings = parse_overrides(flag.removeprefix("--set=") for flag in flags[1:])
    options = ExportOptions.from_settings(settings, learner=flags[0].removeprefix("--learner="))
    assert (options.learner, asdict(options.learning)) == ("memory", learnt["settings"])

    host, hypotheses = hosts("attention"), []
    for pair in CLIENT[12:24]:
        hypotheses += host.translate(pair.source)
        host.update(*pair, "memory", **settings)
    adapted = tmp_path / "tasks/en-es/memory/adapted.txt"
    assert adapted.read_text(encoding="utf-8").splitlines() == hypotheses
