"""The demo on stand-in wheels, which hold toy catalogues in place of the real ones."""

import shutil
import zipfile

import polib
import pytest

from seq2seq_online import cli
from seq2seq_online.errors import ConfigError, CorpusError
from seq2seq_online.experiments import demo, demo_data
from seq2seq_online.experiments.demo_data import NEW_PROJECT, TRAINING_PROJECTS
from seq2seq_online.runs.loading import load_model
from seq2seq_online.runs.run import Run
from tests import toy
from tests.pretrained import made_up

LANGUAGES, CATALOGUE = ("en", "es"), "horizon/locale/es/LC_MESSAGES/django.po"


def stand_in_wheel(folder, project, path, pairs):
    catalogue = polib.POFile()
    catalogue.metadata = {"Content-Type": "text/plain; charset=UTF-8"}
    catalogue.extend(polib.POEntry(msgid=source, msgstr=target) for source, target in pairs)
    folder.mkdir(exist_ok=True)
    name = f"{project.name.lower()}-{project.version}-py3-none-any.whl"
    with zipfile.ZipFile(folder / name, "w") as wheel:
        wheel.writestr(path, catalogue.to_binary() if path.endswith("mo") else str(catalogue))
        wheel.writestr(path.replace("/es/", "/fr/"), "not Spanish, and not read")


@pytest.fixture(params=["shared", pytest.param("own", marks=pytest.mark.exhaustive)])
def exporting(request, export, monkeypatch):
    """The demo makes its own export, or is given the one that the tests share."""

    def copy(run_dir, folder):
        assert load_model(Run.open(run_dir))[0].name == "lstm"
        shutil.copytree(export, folder / "1")

    if request.param == "shared":
        request.getfixturevalue("graph")
        monkeypatch.setattr(demo, "export", copy)


def test_the_demo_trains_once_and_reports(tmp_path, capsys, exporting):
    for index, project in enumerate(TRAINING_PROJECTS):
        path = "app/locale/es/LC_MESSAGES/django.mo"
        stand_in_wheel(tmp_path / "wheels", project, path, toy.TRAIN[20 * index :][:30])
    stand_in_wheel(tmp_path / "wheels", NEW_PROJECT, CATALOGUE, toy.HELD_OUT)
    assert sorted(demo_data.training_pairs(tmp_path, LANGUAGES)) == sorted(toy.TRAIN[:90])
    assert demo_data.first_messages(tmp_path, LANGUAGES) == toy.HELD_OUT

    own = tmp_path / "from-scratch-en-es"
    first = demo.training_demo(tmp_path, LANGUAGES, toy.recipe("lstm", passes=2))
    for expected in ["static BLEU", "adapted BLEU", "Weblate", str(own / "model")]:
        assert expected in first
    assert (own / "simulation/simulation.png").exists()

    shutil.rmtree(own / "run")
    second = demo.training_demo(tmp_path, LANGUAGES)
    assert "Reusing the model" in capsys.readouterr().err
    assert second.partition("median")[0] == first.partition("median")[0]


@pytest.mark.exhaustive
def test_the_demo_exports_a_pretrained_model_once(tmp_path, capsys):
    stand_in_wheel(tmp_path / "wheels", NEW_PROJECT, CATALOGUE, toy.HELD_OUT[:3])
    source = made_up.write_marian(tmp_path / "marian")
    command = ["demo", f"--output_dir={tmp_path}", f"--pretrained={source}", "--languages=en,es"]
    for is_second in (False, True):
        assert cli.run(command) == 0
        shown, progress = capsys.readouterr()
        assert ("Reusing the model" in progress) == is_second
        assert "adapted BLEU" in shown and "The model is marian" in " ".join(shown.split())
        assert "serve --model=" in shown.splitlines()[-1]


def test_no_model_takes_the_folder_of_another(tmp_path):
    source = str(made_up.write_marian(tmp_path / "model"))
    names = [demo._folder_name(each) for each in ("a/model", "b/model", source, source)]
    shutil.rmtree(source)
    made_up.write_t5(tmp_path / "model")
    assert len({*names, demo._folder_name(source)}) == 4


def test_the_stretch_is_of_sentences_whose_words_recur(tmp_path):
    varied = [(f"Use the tool{number} here.", f"Use la {number}.") for number in range(300)]
    recurring = [(f"Use the term{n % 33} in step{n}.", f"Use el {n}.") for n in range(99)]
    labels = [("term1", "uno")]
    pairs = varied[:150] + recurring[:50] + labels + recurring[50:] + varied[150:]
    stand_in_wheel(tmp_path / "wheels", NEW_PROJECT, CATALOGUE, pairs)
    assert demo_data.recurring_stretch(tmp_path, LANGUAGES) == varied[149:150] + recurring
    assert demo_data.first_messages(tmp_path, ("es", "en"))[0] == varied[0][::-1]
    with pytest.raises(CorpusError, match=r"no catalogue for de\. .* one of es, fr\."):
        demo_data.recurring_stretch(tmp_path, ("en", "de"))
    with pytest.raises(ConfigError, match="to or from English"):
        demo_data.recurring_stretch(tmp_path, ("fr", "de"))


def test_an_index_without_the_wheels_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(CorpusError, match="pip could not download Horizon=="):
        demo_data.recurring_stretch(tmp_path, LANGUAGES)
