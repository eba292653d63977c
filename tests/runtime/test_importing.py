import random

import pytest

from seq2seq_online import RefusedError, Translator
from seq2seq_online.runtime.importing import plan
from seq2seq_online.runtime.in_process import InProcessModel
from seq2seq_online.runtime.journal import Entry
from tests import toy

A, B, C = toy.HELD_OUT[:3]


def planned(pairs, journal):
    return plan([(*pair, "")[:3] for pair in pairs], journal)[0]


def imported(pairs, journal):
    units = planned(pairs, journal)
    return journal + [Entry(*unit[1:4], "", "", "", context=unit.context) for unit in units]


def test_a_file_is_learnt_once_however_its_import_was_interrupted():
    generator = random.Random(0)

    def draw():
        return [(generator.choice("ab"), generator.choice("xyz")) for _ in range(8)]

    for _ in range(300):
        earlier, pairs = imported(draw()[: generator.randrange(8)], []), draw()
        whole = imported(pairs, earlier)
        assert imported(pairs, whole[: generator.randint(len(earlier), len(whole))]) == whole
        assert len({entry.id for entry in whole}) == len(whole)
        assert {(entry.source, entry.target) for entry in whole} >= set(pairs)
        assert {entry.source: entry.target for entry in whole}.items() >= dict(pairs).items()


def test_a_revised_file_teaches_only_what_changed():
    journal = imported([A, B], [])
    revised = [C, A, (B.source, "Otro.")]
    assert [unit.number for unit in planned(revised, journal)] == [1, 3]


@pytest.mark.parametrize(
    ("broken", "code"),
    [(("a", "el " * 200), "TOO_LONG"), (("a", "\xa0"), "EMPTY"), (("a", "\ud800"), "INVALID_UTF8")],
)
def test_every_pair_is_checked_before_any_is_learnt(export, graph, updates, broken, code):
    with Translator.load(export) as translator:
        with pytest.raises(RefusedError, match=f"^{code}: pair 3 "):
            translator.learn_all([A, B, broken, C])
        assert translator.history() == updates == []


def test_a_refusal_that_no_check_foresees_takes_back_the_others(export, state, graph, monkeypatch):
    wanted, call = graph.after(A), InProcessModel.call

    def overflow(model, signature, **inputs):
        if signature == "update" and inputs["source"] == [C.source]:
            raise RefusedError("NOT_FINITE", "this update would overflow the weights.")
        return call(model, signature, **inputs)

    monkeypatch.setattr(InProcessModel, "call", overflow)
    with Translator.load(export, state) as translator:
        first = translator.learn(*A)
        with pytest.raises(RefusedError, match="NOT_FINITE: pair 3 "):
            translator.learn_all([A, B, C])
        assert translator.history() == [first] and graph.holds(wanted)
