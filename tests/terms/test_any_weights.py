"""Terms are obeyed whatever the weights, so these models are untrained, or worse."""

import re

import pytest

from seq2seq_online.runs.loading import load_model
from tests.wayward import HABITS, Wayward

TERMS = [("file", "ñandú"), ("new menu", "carta 2"), ("Acme", "Acme"), ("panel", "el", "forbid")]
TERMS += [("report", "uno"), ("report", "otro")]


@pytest.fixture(scope="module")
def wayward(run_of, architecture):
    return Wayward(*load_model(run_of(architecture)), TERMS)


@pytest.mark.parametrize("habit", ["none", "ending", "slots", "broken characters"])
def test_each_term_is_written_beside_the_spans(wayward, habit):
    wayward.favour(HABITS[habit])
    wanted = {
        "Open the <b>file</b> %s in Acme.": ["ñandú", "<b>", "%s", "Acme"],
        "Save it. Print the new menu {n} now.": ["carta 2", "{n}"],
        "Close the report": ["uno|otro"],
        "File": ["^Ñandú$"],
    }
    for patterns, texts in zip(wanted.values(), wayward(list(wanted)), strict=True):
        assert texts
        for pattern in patterns:
            assert re.search(pattern, texts[0], re.IGNORECASE * ("^" not in pattern)), texts


def test_a_forbidden_word_is_never_written_however_much_the_model_wants_it(wayward):
    wayward.favour(wayward.codec.target.tokenize_exactly(["el"])[0][0].numpy())
    with_it, without = wayward(["Open it. Open the panel", "Open the drawing"])
    assert re.search(r"\bel\b", without[0])
    assert with_it and not any(re.search(r"(?i)\bel\b", text) for text in with_it)


def test_a_prefix_stands_and_a_term_in_it_is_not_written_again(wayward):
    wayward.favour(HABITS["ending"])
    prefixes = ["Abra el ñandú ", "Abra el "]
    for prefix, texts in zip(prefixes, wayward(["Open the file"] * 2, prefixes), strict=True):
        assert texts[0].startswith(prefix) and texts[0].count("ñandú") == 1
