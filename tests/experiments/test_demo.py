"""The demo on stand-in wheels, which hold toy catalogues in place of the real ones."""

import shutil
import zipfile

import polib
import pytest

from seq2seq_online.errors import CorpusError
from seq2seq_online.experiments import demo
from seq2seq_online.experiments.demo import run_demo
from seq2seq_online.experiments.demo_data import NEW_PROJECT, TRAINING_PROJECTS, fetch_demo_data
from seq2seq_online.runs.loading import load_model
from tests import toy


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

    def copy(runs, folder, options):
        assert load_model(*runs)[0].name == "lstm"
        shutil.copytree(export, folder / "1")

    if request.param == "shared":
        request.getfixturevalue("graph")
        monkeypatch.setattr(demo, "export_runs", copy)


def test_the_demo_trains_once_and_reports(tmp_path, capsys, exporting):
    for index, project in enumerate(TRAINING_PROJECTS):
        path = "app/locale/es/LC_MESSAGES/django.mo"
        stand_in_wheel(tmp_path / "wheels", project, path, toy.TRAIN[20 * index :][:30])
    path = "horizon/locale/es/LC_MESSAGES/django.po"
    stand_in_wheel(tmp_path / "wheels", NEW_PROJECT, path, toy.HELD_OUT)
    data = fetch_demo_data(tmp_path)
    assert (sorted(data.training), data.document) == (sorted(toy.TRAIN[:90]), toy.HELD_OUT)

    first = run_demo(data, tmp_path, toy.recipe("lstm", passes=2))
    for expected in ["static BLEU", "adapted BLEU", "Weblate", str(tmp_path / "model")]:
        assert expected in first
    assert (tmp_path / "simulation/simulation.png").exists()

    shutil.rmtree(tmp_path / "run")
    second = run_demo(data, tmp_path)
    assert "Reusing the model" in capsys.readouterr().err
    assert second.partition("median")[0] == first.partition("median")[0]


def test_an_index_without_the_wheels_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(CorpusError, match="pip could not download pretix=="):
        fetch_demo_data(tmp_path)
