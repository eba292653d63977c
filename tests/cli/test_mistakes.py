"""A mistake gives one line and status 2, before TensorFlow is imported."""

import subprocess
import sys

import pytest

from seq2seq_online.cli import VERBS
from tests import toy

WITHOUT_TENSORFLOW = (
    "import sys; sys.modules['tensorflow'] = None; from seq2seq_online.cli import main; main()"
)
TRAIN = "train --config=tiny --languages=en,es --run_dir=run"
IMPORT = "export --pretrained=missing.zip --languages=en,es --export_dir=out/es"
TUNE = "train --pretrained=missing.zip --languages=en,es --train=good --run_dir=runs/es"
UNEQUAL = ["unequal.en", "unequal.es", "100", "101"]


def command(arguments, folder=None):
    program = [sys.executable, "-c", WITHOUT_TENSORFLOW, *arguments]
    return subprocess.run(program, cwd=folder, capture_output=True, text=True, input="")


@pytest.mark.parametrize("verb", VERBS)
def test_each_verb_is_listed_and_shows_its_flags(verb):
    assert f"  {verb} " in command(["--help"]).stdout
    outcome = command([verb, "--help"])
    assert (outcome.returncode, outcome.stderr, "  --" in outcome.stdout) == (0, "", True)
    assert "seq2seq_online.cli" not in outcome.stdout


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("trian", ["Did you mean train?"]),
        ("train --config=tiny", ["--train", "train --help"]),
        (f"{TRAIN} --train=good --epochs=3", ["epochs"]),
        (f"{TRAIN} --train=good extra", ["extra"]),
        (f"{TRAIN} --train=good --languages=en", ["--languages", "en,es"]),
        (f"{TRAIN.replace('tiny', 'huge')} --train=good", ["huge", "attention_small"]),
        (f"{TRAIN} --train=good --run_dir=other", ["--run_dir is given twice", "other"]),
        (f"{TRAIN} --train=good --set=training.passes=x", ["training.passes", "'x'"]),
        (f"{TRAIN} --train=missing.tsv", ["missing.tsv"]),
        (f"{TRAIN} --train=good --flagfile=missing.flags", ["missing.flags"]),
        (f"{TRAIN} --train=unequal", UNEQUAL),  # C2, for training, scoring and learning
        (f"{TRAIN.replace('tiny', 'fine_tune')} --train=good", ["fine_tune", "--pretrained"]),
        (f"{TRAIN} --train=good --pretrained=missing.zip", ["--config=fine_tune"]),
        (f"{TUNE} --set=model.heads=2", ["--set must have neither"]),
        (f"{TUNE} --set=training.passes=x", ["training.passes"]),
        (f"{TUNE} --init_from=run", ["--init_from or --pretrained"]),
        (TUNE.replace("=runs/es", "=."), ["is in use"]),
        (TUNE, ["missing.zip: no such file"]),
        ("score --model=model --data=unequal", UNEQUAL),
        ("simulate --model=model --data=unequal --output_dir=out", UNEQUAL),
        ("simulate --model=model --data=good --output_dir=out --learner=adam", ["adam"]),
        ("simulate --model=model --data=good --output_dir=out --set=iterations=0", ["iterations"]),
        ("simulate --model=model --data=good --output_dir=good.en", ["good.en"]),
        (f"{TRAIN} --train=good --strategy=multi_worker", ["TF_CONFIG"]),
        ("rescore --model=model --input=good.en --n_best_file=good.es", ["good.es, line 1"]),
        ("analyze --model=model --data=unequal --output_dir=out", UNEQUAL),
        ("export --run_dir=model --export_dir=out", ["run.json"]),
        ("export --run_dir=model --export_dir=out --set=rate=1", ["rate"]),
        ("export --run_dir=model --export_dir=out --set=learning_rate=1e7", ["learning_rate"]),
        ("export --export_dir=out", ["--run_dir or --pretrained"]),
        (f"{IMPORT} --run_dir=model", ["--run_dir or --pretrained"]),
        ("export --pretrained=nobody/model --export_dir=out", ["--languages"]),
        (f"{IMPORT} --xla", ["Transformer", "--xla"]),
        (f"{IMPORT} --best", ["--best"]),
        (f"{IMPORT} --learners=sgd,adagard", ["Did you mean adagrad?"]),
        (f"{IMPORT} --learners=sgd --read_only", ["--read_only", "--learners"]),
        (f"{IMPORT} --memory=missing.tsv", ["missing.tsv"]),
        (IMPORT.replace("=out/", "=good.en/"), ["good.en/es cannot be written"]),
        (IMPORT, ["missing.zip: no such file"]),
        (IMPORT.replace("=missing", "=~nobody-of-this-name/x"), ["x.zip: no such file"]),
        ("translate --flagfile=utf16.txt", ["--flagfile", "UTF-8"]),
        ("translate --model=~nobody-of-this-name/x", ["does not exist"]),
        ("translate --model=model[1]", ["Rename the folder"]),
        ("translate --model=nowhere", ["nowhere does not exist"]),
        ("translate --model=model --input=missing.txt", ["missing.txt"]),
        (
            "translate --model=model --input=unmarked.txt --output=out",
            ["unmarked.txt", "UTF-16 without its mark"],
        ),
        ("translate --model=model --input=good.en --output=good.en", ["good.en", "input"]),
        ("translate --model=model --beam_size=65", ["between 1 and 64"]),
        ("translate --model=model --beam_size=2 --n_best=3", ["--n_best=3"]),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(export, tmp_path, arguments, named):
    (tmp_path / "model").symlink_to(export)
    toy.write_aligned(tmp_path / "good", toy.TRAIN)
    (tmp_path / "unequal.en").write_text("Hello.\n" * 100)
    (tmp_path / "unequal.es").write_text("Hola.\n" * 101)
    (tmp_path / "utf16.txt").write_text("Hello.\n", encoding="utf-16")
    (tmp_path / "unmarked.txt").write_text("Hello.\n", encoding="utf-16-le")
    before = sorted(tmp_path.iterdir())

    outcome = command(arguments.split(), tmp_path)
    assert (outcome.returncode, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1)
    assert all(part in outcome.stderr for part in named), outcome.stderr
    assert sorted(tmp_path.iterdir()) == before


def test_standard_input_is_not_written_over(export, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("Hello.\n")
    arguments = ["translate", f"--model={export}", f"--output={text}"]
    with text.open() as source:
        program = [sys.executable, "-c", WITHOUT_TENSORFLOW, *arguments]
        assert subprocess.run(program, stdin=source).returncode == 2
    assert text.read_text() == "Hello.\n"
