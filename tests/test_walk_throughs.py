"""Runs the manual's walk-throughs as they stand, each in an empty folder."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import requests

CHECKOUT = Path(__file__).parents[1]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "SEQ2SEQ_API_KEY"}
ENVIRONMENT["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def blocks(page, language):
    text = (CHECKOUT / "docs" / page).read_text(encoding="utf-8")
    return list(map(textwrap.dedent, re.findall(rf"(?s)```{language}\n(.*?) *```", text)))


def follow(page, folder, source=None):
    """All that it printed. A server is asked for `source`, which counts as printed, and stopped."""
    options = {"cwd": folder, "env": ENVIRONMENT, "stdout": subprocess.PIPE, "text": True}
    printed = ""
    for block in blocks(page, "sh"):
        if not block.startswith("seq2seq-online serve"):
            printed += subprocess.run(["bash", "-ec", block], check=True, **options).stdout
            continue
        with subprocess.Popen([*shlex.split(block), "--port=0"], **options) as server:
            try:
                url = re.search(r"http://127.0.0.1:\d+", server.stdout.readline())[0]
                with requests.Session() as client:
                    client.trust_env = False
                    reply = client.get(f"{url}/translate", params={"q": source, "target": "fr"})
                printed += f"served: {reply.json()['data']['translation']}\n"
            finally:
                server.terminate()
    print(printed)
    return printed


@pytest.mark.exhaustive
def test_a_translator_gets_a_correction_back_in_the_next_release(tmp_path):
    printed = follow("start-translating.md", tmp_path, "The paper tray is empty.")
    french = json.loads((tmp_path / "locales/fr.json").read_bytes())
    assert list(french) == ["empty", "alert", "open", "hello"] and "{{name}}" in french["hello"]
    assert french["empty"] == french["alert"] == "Le magasin de papier est vide."
    assert "magasin" in french["open"]
    assert printed.endswith(f"served: {french['empty']}\n")


@pytest.mark.exhaustive
def test_a_host_a_published_version_and_the_server_give_the_correction(tmp_path):
    version, before, *others = follow("start-deploying.md", tmp_path, "Click OK.").splitlines()
    assert (version, before) == ("models/fr/1", "before: Cliquez sur OK.")
    assert others == [f"{who}Cliquez sur Valider." for who in ("after: ", "", "served: ")]


@pytest.mark.exhaustive
def test_a_researcher_trains_both_networks_and_sees_learning_gain(tmp_path):
    printed = follow("start-research.md", tmp_path)
    assert float(re.search(r"BLEU\s+([\d.]+)", printed)[1]) > 50
    assert (tmp_path / "results/analysis/report.html").exists()
    static, adapted = re.findall(r"(?:static|adapted) BLEU\s+([\d.]+)", printed)
    assert float(adapted) > float(static)


def test_the_manuals_new_format_passes_the_conformance_tests(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    for folder in "seq2seq_online", "tests/monolingual":
        shutil.copytree(CHECKOUT / folder, tmp_path / folder, ignore=ignored)
    module, sample = blocks("code.md", "python")
    (tmp_path / "seq2seq_online/monolingual/labels.py").write_text(module)
    (tmp_path / "tests/monolingual/samples/labels.py").write_text(sample)
    table = tmp_path / "seq2seq_online/formats/kinds.py"
    line = '".labels": "monolingual.labels",'
    table.write_text(table.read_text().replace("MONOLINGUAL = {", "MONOLINGUAL = {" + line))
    tests = ["tests/monolingual/test_conformance.py", "-k", "labels"]
    subprocess.run([sys.executable, "-m", "pytest", "-q", *tests], cwd=tmp_path, check=True)
