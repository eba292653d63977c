"""Post-edits with characters that an imported vocabulary lacks, through its export."""

import numpy as np
import pytest

EDITS = {
    "Open the file.": "Ça ß œuvre\xa0: «\u202fÀ…\u202f» ² ™ \\^~",
    "Open the ﬁle.": "Abra el ﬁchero e\u0301se.",
    "Open Москва 東京 🎉.": "Abra Moscú Tōkyō 🎉 𝔘 \ufdd1\u2581.",
    "Close the [file] <unk>.": "Cierre el [archivo] <unk> </s>.",
}


@pytest.fixture
def host(hosts):
    return hosts("imported")


def test_corrections_come_back_byte_for_byte_and_are_completed_from_any_prefix(host):
    for edit in EDITS.items():
        assert np.isfinite(host.update(*edit)["loss"][0])
    assert host.translate(*EDITS) == list(EDITS.values())
    for source, target in EDITS.items():
        prefixes = [target[:length] for length in range(0, len(target), 5)]
        found = host.decode([source] * len(prefixes), 1, prefixes)["translations"]
        assert {text.decode() for text in found[:, 0]} == {target}


def test_search_and_score_agree_on_stand_ins_with_and_without_the_vote(host):
    sources = ["Open the <b>menu</b> now.", "Close 7 the file {a} 58.", "Save the report %s Ωμ."]
    for _ in range(2):
        found = host("serving_default", source=sources)
        assert found["translation"][0].decode() == "Abra el <b>menú</b> ahora."
        scored = host("score", source=sources, target=found["translation"])
        np.testing.assert_allclose(scored["log_prob"], found["log_prob"], atol=1e-3)
        host.update("Close 9 the <i>file</i> {b}.", "Cierre 9 el <i>archivo</i> {b}.")


def test_attention_is_over_the_sentence_without_the_prompt(host):
    found = host("attention", source=["Open the file."], target=["Abra el archivo."])
    assert b"".join(found["source_tokens"][0]) == b" Open the file."
    assert found["weights"].shape == (1, 5, 5)
    np.testing.assert_allclose(found["weights"].sum(axis=2), 1, atol=1e-5)
