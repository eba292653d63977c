"""Spans, lines and sentences, through the export of a model whose corpus had none of them."""

import numpy as np
import pytest

TAGGED = {
    "Open the <b>file</b> now.": "Abra el <b>archivo</b> ahora.",
    "<i>Save</i> the new menu.": "<i>Guarde</i> el menú nuevo.",
    "<g1>Print the small report.</g1>": "<g1>Imprima el informe pequeño.</g1>",
    "Open the file.\r\n\n  Close the menu.\n": "Abra el archivo.\r\n\n  Cierre el menú.\n",
    "Open the file. Save the report now.": "Abra el archivo. Guarde el informe ahora.",
    "Open the file.<br/>Close the menu.": "Abra el archivo.<br/>Cierre el menú.",
    "CLOSE THE SMALL MENU.": "CIERRE EL MENÚ PEQUEÑO.",
}


def test_tags_lines_and_capitals_land_where_they_belong(hosts):
    assert hosts("attention").translate(*TAGGED) == list(TAGGED.values())


def test_placeholders_come_back_and_the_rest_is_translated(host):
    (text,) = host.translate("Open the {user} file %2$d https://example.org/Help?id=7 KX-40b.")
    assert "Abra" in text and "Open" not in text
    for span in ["{user}", "%2$d", "https://example.org/Help?id=7", "KX-40b"]:
        assert text.count(span) == 1


def test_a_segment_without_letters_comes_back_as_it_is(host):
    sources = ["58", "*", " 1,5 + 2 ", "%s: <b>{n}</b>", "https://example.org", "😀"]
    reply = host("serving_default", source=sources)
    assert [text.decode() for text in reply["translation"]] == sources
    assert not reply["log_prob"].any() and not reply["truncated"].any()


def test_a_long_segment_is_translated_whole_or_says_that_it_was_not(hosts):
    sources = ["Open the file. " * 60, "Open the file, " * 40, "Open\n" * 199 + "Open the file."]
    reply = hosts("attention")("serving_default", source=sources)
    assert reply["translation"][0].decode() == "Abra el archivo. " * 60
    assert reply["translation"][1].count(b"Abra") >= 2
    assert reply["truncated"].tolist() == [False, False, True]


def test_a_sentence_with_too_many_spans_says_so(hosts):
    reply = hosts("attention")("serving_default", source=["a" + "<x/>" * n for n in (50, 200)])
    assert reply["translation"][0].count(b"<x/>") == 50
    assert reply["truncated"][1]


def test_score_and_update_agree_with_the_search(hosts):
    host, sources = hosts("attention"), [*TAGGED, "58"]
    found = host("serving_default", source=sources)
    scored = host("score", source=sources, target=found["translation"])["log_prob"]
    np.testing.assert_allclose(scored, found["log_prob"], atol=1e-4)
    losses = [
        host.update(source, target, "sgd", learning_rate=0.0)["loss"][0]
        for source, target in zip(sources, found["translation"], strict=True)
    ]
    np.testing.assert_allclose(losses, -scored, atol=1e-4)


def test_spans_and_lines_of_neighbours_change_nothing(host):
    sources = ["Open the file.", *TAGGED, "Move 58 <b>%s</b> files"]
    together = host.decode(sources)
    for index, source in enumerate(sources):
        alone = host.decode([source])
        assert alone["translations"][0].tolist() == together["translations"][index].tolist()
        np.testing.assert_allclose(alone["scores"][0], together["scores"][index], atol=1e-4)
    assert (np.diff(together["scores"]) <= 0).all()


def test_a_post_edit_with_spans_carries_over_to_other_spans(host, architecture):
    # An imported model is shown a number for 58 and for %d, but a capital for %s.
    span = "%d" if architecture == "imported" else "%s"
    host.update("Open the <b>file</b> 58.", "Abra 58 el <b>informe</b>.", "adagrad", iterations=20)
    assert host.translate(f"Open the <i>file</i> {span}.") == [f"Abra {span} el <i>informe</i>."]


@pytest.mark.parametrize("source", list(TAGGED))
def test_a_prefix_of_the_translation_is_completed_wherever_it_ends(hosts, source):
    target = TAGGED[source]
    prefixes = [target[:length] for length in range(len(target) + 1)]
    reply = hosts("attention").decode([source] * len(prefixes), prefix=prefixes)
    completed = dict(zip(prefixes, map(bytes.decode, reply["translations"][:, 0]), strict=True))
    assert {prefix: text for prefix, text in completed.items() if text != target} == {}


def test_the_sentences_inside_a_structure_are_translated(hosts):
    wanted = {
        "&Open the file.": "Abra el archiv&o.",
        "Open the [file](docs/setup.md) now.": "Abra el [archivo](docs/setup.md) ahora.",
        r"Open the file.\n\nClose the menu.\n%s": r"Abra el archivo.\n\nCierre el menú.\n%s",
        "Open the new\n    fi\xadle.": "Abra el archivo nuevo.",
        "{n, plural, one {Open the file.} other {Close the menu.}}": (
            "{n, plural, one {Abra el archivo.} many {Cierre el menú.} other {Cierre el menú.}}"
        ),
    }
    assert hosts("attention").translate(*wanted) == list(wanted.values())


def test_a_correction_is_found_under_another_mark_ending_or_typography(hosts):
    host = hosts("attention")
    host.update("Don't open the caf\xe9 menu", "Ni l'menú")
    host.update("_Print to…", "Sacar _por…")
    wanted = {
        "Don’t o\xadpen the\n  cafe\u0301 menu": "Ni l'menú",
        "Don\\'t open the caf\xe9 menu": "Ni l\\'menú",
        "Don't open the caf\xe9 &menu:": "Ni l'&menú:",
        "Print to": "Sacar por",
        "_Print to...": "Sacar _por...",
        "Print &to…": "&Sacar por…",
    }
    assert host.translate(*wanted) == list(wanted.values())
