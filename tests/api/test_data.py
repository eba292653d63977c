"""The arguments that the public functions share."""

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online import ConfigError, CorpusError
from seq2seq_online.api.data import languages_of, pairs_of, recipe_of, translations_of

LANGUAGES = "en", "es"
PAIRS = [("Open", "Abrir"), ("Go on", "Continúe"), ("Close", "Cerrar")]


def dataset():
    return tf.data.Dataset.from_tensor_slices(tuple(map(list, zip(*PAIRS, strict=True))))


@pytest.mark.parametrize(
    "make",
    [
        lambda: PAIRS,
        lambda: (pair for pair in PAIRS),
        lambda: dict(PAIRS).items(),
        lambda: np.array(PAIRS),
        lambda: [{"target": target, "source": source} for source, target in PAIRS],
        dataset,
        lambda: dataset().batch(2),
        lambda: tf.data.Dataset.from_tensor_slices([list(p) for p in PAIRS]),
    ],
)
def test_any_iterable_of_pairs_is_read(make):
    assert list(pairs_of(make(), LANGUAGES)) == PAIRS


def test_a_path_or_several_are_read_in_order(tmp_path):
    first, second = tmp_path / "b.tsv", tmp_path / "a.tsv"
    first.write_text("Open\tAbrir\nGo on\tContinúe\n")
    second.write_text("Close\tCerrar\n")
    assert list(pairs_of(str(first), LANGUAGES)) == PAIRS[:2]
    assert list(pairs_of([first, str(second)], LANGUAGES)) == PAIRS
    assert [each[:2] for each in translations_of([first, second], LANGUAGES)] == PAIRS


def test_pairs_are_tidied_and_skipped_as_a_files_are(capsys):
    given = [(" Go on\n", "Continu\u0301e"), ("Blank", " ")]
    assert list(pairs_of(given, LANGUAGES)) == [("Go on", "Continúe")]
    assert "blank side: 1\n    pair 2" in capsys.readouterr().err


def test_a_memorys_newest_wording_comes_last_whichever_file_has_it(tmp_path):
    for year, target in ((2024, "Abra"), (2020, "Abrir")):
        sides = '<tuv xml:lang="en"><seg>Open</seg></tuv>'
        sides += f'<tuv xml:lang="es"><seg>{target}</seg></tuv>'
        unit = f'<tu changedate="{year}0101T000000Z">{sides}</tu>'
        (tmp_path / f"{year}.tmx").write_text(f'<tmx version="1.4"><body>{unit}</body></tmx>')
    found = translations_of([tmp_path / "2024.tmx", tmp_path / "2020.tmx"], LANGUAGES)
    assert [each.target for each in found] == ["Abrir", "Abra"]


def test_a_memory_keeps_contexts():
    assert translations_of([("Open", "Abierto", "state")], LANGUAGES)[0].context == "state"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (list, "No pair with text"),
        (lambda: None, "not NoneType"),
        (lambda: dict(PAIRS), "not dict"),
        (lambda: [PAIRS[0], "ok"], "Pair 2 must be .* not str"),
        (lambda: [("a",)], "not 1 items"),
        (lambda: [("a", float("nan"))], "Pair 1 must hold strings, not float"),
        (lambda: [("a", b"\xff")], "not valid UTF-8"),
        (lambda: [("a", "\ud800")], "not valid UTF-8"),
        (lambda: dataset().repeat(), "repeats for ever"),
    ],
)
def test_what_is_not_pairs_is_refused(make, message):
    with pytest.raises(CorpusError, match=message):
        pairs_of(make(), LANGUAGES)


def test_languages_are_two_different_codes():
    assert languages_of("en, es") == languages_of(["en", "es"]) == LANGUAGES
    for wrong in ("en", "en,EN", ("en", "es", "fr"), ("en", 1), None):
        with pytest.raises(ConfigError, match="two different codes"):
            languages_of(wrong)


def test_settings_change_a_named_recipe_or_a_given_one():
    recipe = recipe_of("tiny", {"training.passes": 7})
    assert recipe.training.passes == 7
    assert recipe_of(recipe_of("tiny"), {"training.passes": 7}) == recipe
    with pytest.raises(ConfigError, match="needs its section"):
        recipe_of("tiny", {"passes": 7})
