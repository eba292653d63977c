"""Terms, through an export's signatures."""

import pytest
import tensorflow as tf

SOURCES = ["Open the file.", "Close the menu now."]


def add(host, *rows, expected=""):
    source, target, kind = map(list, zip(*rows, strict=True))
    return host("update_terms", source=source, target=target, kind=kind, expected_state=[expected])


def test_a_stored_term_takes_its_source_s_place_and_changes_no_other_sentence(hosts):
    host = hosts("attention")
    before = host("serving_default", source=SOURCES)
    add(host, ("file", "recibo", "use"))
    after = host("serving_default", source=SOURCES)
    assert after["translation"].tolist() == [b"Abra el recibo.", before["translation"][1]]
    assert after["log_prob"][1] == pytest.approx(before["log_prob"][1], abs=1e-5)
    assert after["term_report"].tolist() == [b"file\trecibo\tuse\t1", b""]
    add(host, ("File", "", "remove"))
    assert host("serving_default", source=SOURCES)["translation"][0] == before["translation"][0]


def test_a_call_s_terms_are_for_their_own_row_and_are_not_kept(host):
    inputs = {"source": SOURCES[:1] * 2, "prefix": [""] * 2, "beam_size": [3] * 2}
    found = host("beam_decode_with_terms", **inputs, terms=["file\tdibujo", ""])["translations"]
    assert b"dibujo" in found[0, 0] and b"dibujo" not in found[1, 0]
    assert host("list_terms", ping=[0])["terms"].tolist() == [b""]


def test_a_correction_of_the_same_source_outranks_a_term_and_says_so(hosts):
    host = hosts("attention")
    host.update(SOURCES[0], "Abra el cuadro.")
    add(host, ("file", "recibo", "use"))
    reply = host("serving_default", source=[SOURCES[0], "Open the file now."])
    assert reply["translation"].tolist() == [b"Abra el cuadro.", b"Abra el recibo ahora."]
    assert reply["term_report"][0] == b"file\trecibo\tuse\t0"


def test_batching_changes_no_state_and_a_refused_call_changes_nothing(hosts):
    rows = [("file", "recibo", "use"), ("menu", "cuadro", "forbid")]
    together = add(hosts("attention"), *rows)
    host = hosts("attention")
    assert [add(host, row)["state"][0] for row in rows] == together["states"].tolist()
    for row, expected, code in [
        (("a", "", "use"), "", "EMPTY"),
        (("a", "b", "maybe"), "", "BAD_SETTING"),
        (("a" * 201, "b", "use"), "", "TOO_LONG"),
        ((b"\xff", "b", "use"), "", "INVALID_UTF8"),
        (("a", "b", "use"), "other", "STATE_MISMATCH"),
    ]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=code):
            add(host, ("good", "bueno", "use"), row, expected=expected)
    assert host("status", ping=[0])["step"].tolist() == together["step"].tolist() == [2]
    assert len(host("list_terms", ping=[0])["terms"][0].splitlines()) == 2
