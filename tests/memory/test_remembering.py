"""The memory as a host meets it, through the signatures of an export."""

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online import Translator, cli
from seq2seq_online.learners import LEARNERS
from tests import tiers, toy
from tests.conftest import CAPACITY
from tests.host import Host
from tests.reloading import Reloading

RESTART = ("Restart the computer.", "Reinicie la computadora.")


@pytest.fixture
def attending(hosts):
    return hosts("attention")


def remember(host, source, target):
    """Leaves the weights as they are, so that all that changes is the memory's doing."""
    return host.update(source, target, "memory", learning_rate=0.0)


def matches(host, *sources):
    return host("serving_default", source=sources)["match"].tolist()


def test_one_edit_comes_back_at_once(host):
    assert host.translate(RESTART[0]) != [RESTART[1]]
    assert matches(host, RESTART[0]) == [0]
    host.update(*RESTART)
    found = host("serving_default", source=[RESTART[0]])
    assert found["translation"][0].decode() == RESTART[1]
    assert (found["match"][0], found["log_prob"][0], found["truncated"][0]) == (1, 0, False)


def test_the_later_correction_wins(attending):
    for target in ["Salve el archivo."] * 3 + ["Guarde el fichero."]:
        attending.update("Save the file.", target)
        assert attending.translate("Save the file.") == [target]


def test_an_exact_match_outranks_the_rules_on_spans_and_letters(attending):
    edits = {
        "1,000.5": "1.000,5",
        "...": "...",
        "Open <b>the file</b> %s.": "Abra el archivo.",
        "  Save it. Print it.\nClose it. ": "Guárdelo, imprímalo\u00a0y ciérrelo",
        "保存\x00": "\tGuardar 😀",
    }
    for edit in edits.items():
        remember(attending, *edit)
    assert attending.translate(*edits) == list(edits.values())


def test_other_spans_are_filled_in(attending):
    remember(attending, "Move {a} to {b}.", "A {b} lleve {a}.")
    remember(attending, 'See <a href="x">page 31</a>.', 'Vea la <a href="x">hoja 31</a>.')
    sources = ["Move {file} to {dir}.", 'See <a href="y">page 12</a>.']
    assert attending.translate(*sources) == [
        "A {dir} lleve {file}.",
        'Vea la <a href="y">hoja 12</a>.',
    ]
    assert matches(attending, *sources) == [1, 1]

    remember(attending, "Move {x} to {y}.", "Ponga {x} en {y}.")
    assert attending.translate(sources[0], "Move {a} to {b}.") == [
        "Ponga {file} en {dir}.",
        "A {b} lleve {a}.",
    ]


def test_a_span_that_was_rewritten_is_not_carried_to_another_value(attending):
    remember(attending, "Print 20 reports.", "Imprima veinte informes.")
    assert "70" in attending.translate("Print 70 reports.")[0]
    assert matches(attending, "Print 70 reports.")[0] < 1


@pytest.mark.parametrize(
    ("edit", "safe", "filled", "unsafe"),
    [
        (
            ("Move 10 files to 10 menus.", "A 10 menús mueva 10 archivos."),
            "Move 20 files to 20 menus.",
            "A 20 menús mueva 20 archivos.",
            "Move 20 files to 30 menus.",
        ),
        (
            ("Use a 12 inch {x}.", "Use un {x} de 12 pulgadas (30 cm)."),
            "Use a 12 inch {y}.",
            "Use un {y} de 12 pulgadas (30 cm).",
            "Use a 24 inch {x}.",
        ),
        (("Save 5 MB", "Guarde 5 Mo"), "Save 7 MB", "Guarde 7 Mo", "Save 7 GB"),
        (("Use 5% now", "Use 5 % ya"), "Use 60% now", "Use 60 % ya", "Use 5 now"),
        (("3 left", "Quedan 3"), "8 left", "Quedan 8", "1 left"),
        (("12", "Capítulo 12"), "130", "Capítulo 130", "https://example.org/a"),
    ],
)
def test_spans_are_filled_in_only_where_that_is_safe(attending, edit, safe, filled, unsafe):
    remember(attending, *edit)
    assert attending.translate(safe) == [filled]
    assert matches(attending, unsafe)[0] < 1


def test_an_exact_match_takes_the_source_s_outer_white_space(attending):
    remember(attending, "Job 12 done:", "Acabó la tarea 12:")
    remember(attending, "Name: ", "Nombre:\u00a0")
    assert attending.translate("Job 12 done: ", "\tJob 34 done:\n", "Name:", " Name: ") == [
        "Acabó la tarea 12: ",
        "\tAcabó la tarea 34:\n",
        "Nombre:",
        " Nombre:\u00a0",
    ]


def test_the_vote_alone_makes_a_term_likelier_in_other_sentences(attending):
    other = {"source": ["Save the report now."], "target": ["Guarde el dibujo ahora."]}
    before = attending("score", **other)["log_prob"][0]
    remember(attending, "Open the report.", "Abra el dibujo.")
    assert attending("score", **other)["log_prob"][0] > before + np.log(50)


def test_a_term_carries_over_to_other_sentences(attending):
    for verb in ["Open", "Close", "Move", "Print"]:
        attending.update(f"{verb} the report.", f"{toy.VERBS[verb]} el dibujo.")
    assert attending.translate("Save the report now.", "Save the menu now.") == [
        "Guarde el dibujo ahora.",
        "Guarde el menú ahora.",
    ]


def test_a_sentence_of_a_longer_edit_comes_back(host):
    remember(host, "Open the file. Close the menu.", "Abra el recibo. Cierre el cuadro ahora.")
    assert host.translate("Close the menu.") == ["Cierre el cuadro ahora."]


def test_match_is_one_minus_the_edit_distance_in_words(attending):
    remember(attending, "Open the small file now.", "Abra el archivo pequeño ahora.")
    sources = ["Open the empty file now.", "Open the file.", "open the small file now", "Zebras"]
    assert matches(attending, *sources, "") == pytest.approx([4 / 5, 3 / 5, 0.99, 0, 0])
    typed = attending.decode(sources[:1], prefix="Abra el")
    assert typed["match"][0] == pytest.approx(4 / 5)


def test_an_exact_match_heads_the_list_unless_the_prefix_differs(attending):
    remember(attending, *RESTART)
    found = attending.decode([RESTART[0]] * 3, [3, 1, 3], ["Reini", "", "Abra"])
    texts = [
        [text.decode() for text in row[:n]]
        for row, n in zip(found["translations"], found["count"], strict=True)
    ]
    assert texts[0][0] == RESTART[1]
    assert len(set(texts[0])) == len(texts[0]) > 1
    assert texts[1] == [RESTART[1]]
    assert all(text.startswith("Abra") for text in texts[2])
    assert (np.diff(found["scores"]) <= 0).all()


def test_score_agrees_with_the_search_and_a_batch_with_its_rows(host):
    sources = [pair.source for pair in toy.HELD_OUT[:6]] + ["Zebras", toy.TRAIN[0].source]
    before = host("serving_default", source=sources)
    for pair in toy.TRAIN[:12]:
        remember(host, *pair)
    found = host("serving_default", source=sources)
    assert np.abs(found["log_prob"] - before["log_prob"])[:6].min() > 1e-4
    scored = host("score", source=sources, target=found["translation"])
    known = [*range(6), 7]  # an unknown word may be written with unusual subwords
    np.testing.assert_allclose(scored["log_prob"][known], found["log_prob"][known], atol=1e-4)
    for row, source in enumerate(sources):
        alone = host("serving_default", source=[source])
        assert alone["translation"][0] == found["translation"][row]
        assert alone["log_prob"][0] == pytest.approx(found["log_prob"][row], abs=1e-4)


@pytest.mark.parametrize("architecture", tiers.RECURRENT)
def test_xla_gives_the_plain_graph_s_results(hosts, architecture):
    results = []
    for host in (hosts(architecture), hosts(architecture, True)):
        for source, target in toy.TRAIN[:8]:
            remember(host, source, target.replace("archivo", "recibo"))
        sources = [pair.source for pair in toy.HELD_OUT[:5] + toy.TRAIN[:1]]
        results.append([host("serving_default", source=[source]) for source in sources])
    for plain, compiled in zip(*results, strict=True):
        assert compiled["translation"] == plain["translation"]
        assert compiled["log_prob"] == pytest.approx(plain["log_prob"], abs=1e-3)


def test_no_correction_is_lost_when_there_are_more_than_memory_capacity(attending, tmp_path):
    edits = {source: f"¡{target}" for source, target in toy.TRAIN[: CAPACITY + 2]}
    for edit in edits.items():
        remember(attending, *edit)
    assert attending.translate(*edits) == list(edits.values())

    saved = tf.train.Checkpoint(attending.loaded).write(str(tmp_path / "grown"))
    attending.restore()
    assert max(matches(attending, *edits)) == 0
    tf.train.Checkpoint(attending.loaded).read(saved)
    assert attending.translate(*edits) == list(edits.values())


def test_each_context_has_its_own_correction_and_without_one_the_latest_wins(attending):
    for target, context in [("Abrir", "menu"), ("Abierto", "state")]:
        texts = {"source": ["Open"], "target": [target], "context": [context]}
        attending("update_in_context", **texts, expected_state=[""])
    asked = {"source": ["Open"] * 4, "prefix": [""] * 4, "beam_size": [1] * 4}
    found = attending("beam_decode_in_context", **asked, context=["menu", "state", "", "other"])
    assert found["translations"][:, 0].tolist() == [b"Abrir", *[b"Abierto"] * 3]


@pytest.mark.parametrize("learner", sorted(set(LEARNERS) - {"memory"}))
def test_any_rule_s_correction_replaces_a_stored_translation(attending, learner):
    remember(attending, "Print 12 reports.", "Imprima 12 informes.")
    attending.update("Print 12 reports.", "Saque 12 informes.", learner)
    assert attending.translate("Print 12 reports.") == ["Saque 12 informes."]
    attending.update("Print 34 reports.", "Imprima 34 recibos.", learner)
    assert attending.translate("Print 34 reports.") == ["Imprima 34 recibos."]


@pytest.mark.parametrize("learner", sorted(set(LEARNERS) - {"memory"}))
def test_the_thesis_s_rules_remember_nothing(attending, learner):
    attending.update(*RESTART, learner)
    assert matches(attending, RESTART[0]) == [0]


def test_a_refused_edit_is_not_remembered(attending):
    with pytest.raises(tf.errors.InvalidArgumentError, match="NOT_FINITE"):
        attending.update(*RESTART, "memory", learning_rate=1e30)
    assert matches(attending, RESTART[0]) == [0]


def test_export_starts_the_memory_with_the_user_s_pairs(
    run_of, tmp_path, caplog, capsys, monkeypatch
):
    pairs = [
        ("Open the file.", "Ábrase."),
        *toy.TRAIN[:5],
        ("long " * 700, "largo"),
        ("Not translated yet.", ""),
        ("1.5", "1,5"),
        ("Open the file.", "Abra el fichero."),
    ]
    data = toy.write_aligned(tmp_path / "memory", pairs)
    flags = [f"--run_dir={run_of('attention').folder}", f"--export_dir={tmp_path}/m"]
    flags.append("--learners=memory")  # the others only take time
    assert cli.run(["export", *flags, f"--memory={data}", "--set=memory_capacity=2"]) == 0
    assert "1 of the pairs" in caplog.text
    assert "skipped: 1\n  blank side: 1" in capsys.readouterr().err
    assert (tmp_path / "m/1").stat().st_mode & 0o077 == 0  # it holds the user's text
    host = Host(tmp_path / "m/1")
    held = dict(pairs[1:6] + pairs[8:])
    assert host.translate(*held) == list(held.values())
    assert matches(host, *held) == [1] * len(held)
    assert matches(host, "Open the file now.")[0] >= 3 / 4
    for edit in toy.HELD_OUT:
        host.update(*edit)
    assert host.translate(*held) == list(held.values())
    host.update("Open the file.", "Abra\r\nel recibo.")
    assert host.translate("Open the file.") == ["Abra\r\nel recibo."]

    Reloading(host, monkeypatch)
    with Translator.load(tmp_path / "m", tmp_path / "state") as translator:
        translator.learn("Open the file.", "Abra el recibo.", id="a")
        translator.publish(tmp_path / "published")
    snapshots, version = (
        b"".join(file.read_bytes() for file in tmp_path.glob(f"{folder}/*/**/variables.data*"))
        for folder in ("state/snapshots", "published")
    )
    assert b"Abra el recibo." in snapshots and b"Abra el fichero." not in snapshots
    assert b"Abra el recibo." in version and b"Abra el fichero." in version
    with Translator.load(tmp_path / "m", tmp_path / "state") as translator:
        translator.undo("a")
        assert translator.translate(held) == list(held.values())
