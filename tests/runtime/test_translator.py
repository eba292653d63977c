import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import seq2seq_online
from seq2seq_online import ConfigError, ModelError, RefusedError, Translator, TruncationWarning
from seq2seq_online.batching import batches_by_length, size_of
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from tests import toy

SOURCES = [pair.source for pair in toy.HELD_OUT]
EDIT = "Open the file.", "Abra el informe."


@pytest.fixture
def translator(export, graph):
    with Translator.load(export.parent) as translator:
        yield translator


def test_many_batches_keep_their_order(translator, hosts):
    sources = [*SOURCES, "", *reversed(SOURCES)] * 3
    assert translator.translate(iter(sources)) == hosts("attention").translate(*sources)
    assert translator.translate([]) == []


def test_batches_are_bounded_and_sorted():
    lengths = [5, 9000, 7] * 40
    batches = list(batches_by_length(lengths, beam_size=5))
    assert sorted(index for batch in batches for index in batch) == list(range(120))
    assert [len(batch) for batch in batches] == [32, 32, 16] + [1] * 40


def test_a_segment_of_many_short_lines_is_a_batch_by_itself():
    sizes = [size_of("a\n" * 200), size_of("word " * 80)]
    assert [len(next(batches_by_length([size] * 9, 5))) for size in sizes] == [1, 9]


def test_a_candidate_says_what_is_wrong_with_it_and_unpacks_as_five(translator):
    translator.learn("Open the %s file.", "Abra el archivo.")
    (wrong, *_), (sound, *_) = translator.search(["Open the %s file.", "Open the file."])
    assert wrong.problems == [("placeholder", "It lacks %s.", True)] and sound.problems == []
    text, _, _, truncated, match = wrong
    assert (text, truncated, match) == ("Abra el archivo.", False, 1)
    assert pickle.loads(pickle.dumps(wrong)).problems == wrong.problems


def test_candidates_and_scores_agree(translator):
    found = translator.candidates("Open the file.", prefix="Abra el a", n_best=3)
    assert len(found) == 3 and found[0].text == "Abra el archivo."
    (score,) = translator.score(["Open the file."], [found[0].text])
    assert (score.log_prob, score.tokens) == (pytest.approx(found[0].log_prob, abs=1e-4), 5)


def test_a_cut_segment_is_warned_of(translator):
    with pytest.warns(TruncationWarning, match=r"\[1\]"):
        translator.translate(["Open the file.", "file " * 400])


def test_it_learns_in_memory_once_for_each_id_and_text(export, graph):
    settings = {"learning_rate": np.float64(0.01), "iterations": np.int64(10)}
    with Translator.load(export, learner="adagrad", settings=settings) as translator:
        base = translator.status()
        translator.warm_up()
        assert translator.status() == base
        first = translator.learn(*EDIT, id="a")
        assert translator.translate(EDIT[:1]) == [EDIT[1]]
        assert translator.learn(*EDIT, id="a") == first
        second = translator.learn(EDIT[0], "Abra el dibujo.", id="a")
        assert translator.translate(EDIT[:1]) == ["Abra el dibujo."]
        assert translator.history() == [first, second]
        assert translator.status() == (2, second.state)

        with ThreadPoolExecutor(4) as pool:
            edits = list(pool.map(lambda pair: translator.learn(*pair), toy.HELD_OUT[:8]))
        assert sorted(edit.step for edit in edits) == list(range(3, 11))

        def interrupted(model, signature, **inputs):
            patch.undo()
            model.call(signature, **inputs)
            raise KeyboardInterrupt

        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(InProcessModel, "call", interrupted)
            translator.learn(*EDIT, id="b")
        assert translator.learn(*EDIT, id="b").step == translator.status().step == 11
    with pytest.raises(ModelError, match="closed"):
        translator.translate(SOURCES)
    assert Translator.load(export).status() == base


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda t: t.learn("Open the file.", " "), RefusedError, "^EMPTY: the source and"),
        (lambda t: t.learn("\ud800", "a"), RefusedError, "^INVALID_UTF8"),
        (lambda t: t.learn("a", None), ConfigError, "not NoneType"),
        (lambda t: t.translate("Open the file."), ConfigError, "list of strings"),
        (lambda t: t.translate(["a"], beam_size=10**12), ConfigError, "between 1 and 64"),
        (lambda t: t.translate(None), ConfigError, "list of strings"),
        (lambda t: t.translate(["a"], beam_size=5.0), ConfigError, "between 1 and 64"),
        (lambda t: t.candidates("a", n_best=0), ConfigError, "at least 1"),
        (lambda t: t.score(["a", "b"], ["a"]), ConfigError, "2 sources but 1 targets"),
    ],
)
def test_a_callers_mistake_is_our_error(translator, call, kind, message):
    with pytest.raises(kind, match=message) as raised:
        call(translator)
    assert isinstance(raised.value, seq2seq_online.Error)
    assert (translator.status().step, translator.history()) == (0, [])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("saved_model.pb", b"junk", "cannot be loaded"),
        ("variables/variables.data-00000-of-00001", b"", "cannot be loaded"),
        ("assets.extra/metadata.json", b'{"format_version": 1}', "missing or damaged"),
        ("assets.extra/metadata.json", b"[]", "missing or damaged"),
        ("assets.extra/metadata.json", b'{"format_version": 2}', "newer seq2seq-online"),
    ],
)
def test_a_damaged_export_is_named(small_export, tmp_path, name, content, message):
    (shutil.copytree(small_export, tmp_path / "1") / name).write_bytes(content)
    with pytest.raises(ModelError, match=message):
        Translator.load(tmp_path)
