"""The Markdown pages name only files, headings, verbs and flags that exist."""

import importlib
import re
from pathlib import Path

import pytest

from seq2seq_online.cli import VERBS
from seq2seq_online.cli.shared_flags import Flags

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "export/README.md"])
# A path is the repository's if it starts in one of these folders. The manual's examples use others,
# such as docs/ and models/, for the reader's own files. The changelog may name what has gone.
FOLDERS = ("benchmarks", "configs", "examples", "export", "seq2seq_online", "tests")
WRITTEN_BY_THE_READER = {
    "seq2seq_online/learners/peak.py",
    "seq2seq_online/monolingual/labels.py",
    "tests/monolingual/samples/labels.py",
}


def name(page):
    return str(page.relative_to(ROOT))


def prose(page):
    """The page without its fenced blocks of code."""
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """Those that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_relative_link_leads_to_a_file_and_a_heading(page):
    without_code = re.sub(r"(`+).+?\1", "", prose(page))
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", without_code)
    assert [link for link in links if not resolves(link, page)] == []


@pytest.mark.parametrize("page", sorted({*PAGES} - {ROOT / "CHANGELOG.md"}), ids=name)
def test_every_path_of_the_repository_exists(page):
    pattern = rf"(?<![\w/.-])(?:{'|'.join(FOLDERS)})/[\w/.-]*\w"
    paths = set(re.findall(pattern, page.read_text(encoding="utf-8"))) - WRITTEN_BY_THE_READER
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("verb", VERBS)
def test_the_table_of_commands_has_exactly_a_verb_s_flags(verb):
    flags = Flags()
    importlib.import_module(f"seq2seq_online.cli.{verb}").define(flags)
    rows = prose(ROOT / "docs/commands.md").splitlines()
    (row,) = [row for row in rows if row.startswith(f"| `{verb}` |")]
    assert set(re.findall(r"--(\w+)", row.split(" | ")[1])) == set(flags)
