"""The signatures that read. D1 and the like name faults that users of other systems met."""

import json
import random

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.models.base import lengths
from seq2seq_online.runs.loading import load_codec, load_model
from seq2seq_online.text.tokenizer import with_end
from tests import equations, toy
from tests.stepping import searched

SOURCES = [pair.source for pair in toy.HELD_OUT]
LONG = ", ".join(["Print the small report now"] * 12)


def row(reply, index):
    count = reply["count"][index]
    return (
        [text.decode() for text in reply["translations"][index, :count]],
        reply["scores"][index, :count].tolist(),
        bool(reply["truncated"][index]),
    )


def test_the_signatures_are_those_of_the_contract(hosts):
    texts = dict.fromkeys(["source", "target", "expected_state"], "string")
    settings = {"learning_rate": "float32", "clip_norm": "float32", "iterations": "int32"}
    ranking = texts | {"hypothesis": "string", "margin": "float32", "iterations": "int32"}
    learnt = {"loss": "float32", "step": "int64", "state": "string", "doubtful": "bool"}
    contract = {
        "serving_default": (
            {"source": "string"},
            {"translation": "string", "log_prob": "float32", "truncated": "bool"}
            | {"match": "float32", "term_report": "string"},
        ),
        "beam_decode": (
            {"source": "string", "prefix": "string", "beam_size": "int32"},
            {"translations": "string", "count": "int32", "truncated": "bool"}
            | {"log_probs": "float32", "scores": "float32", "match": "float32"}
            | {"term_report": "string"},
        ),
        "score": (
            {"source": "string", "target": "string"},
            {"log_prob": "float32", "tokens": "int32"},
        ),
        "encode": ({"source": "string"}, {"vector": "float32"}),
        "attention": (
            {"source": "string", "target": "string"},
            {"weights": "float32", "source_tokens": "string", "target_tokens": "string"}
            | {"source_count": "int32", "target_count": "int32"},
        ),
        "status": ({"ping": "int32"}, {"step": "int64", "state": "string", "metadata": "string"}),
        "update": (texts, learnt),
        "update_pairs": (texts | {"context": "string"}, learnt),
        "update_sgd": (texts | settings, learnt),
        "update_adagrad": (texts | settings, learnt),
        "update_memory": (texts | settings, learnt),
        "update_pa": (ranking, learnt),
        "update_pa1": (ranking | {"aggressiveness": "float32"}, learnt),
        "update_pa2": (ranking | {"aggressiveness": "float32"}, learnt),
        "update_pas": (ranking | {"aggressiveness": "float32", "learning_rate": "float32"}, learnt),
    }
    inputs, outputs = contract["beam_decode"]
    contract["beam_decode_with_terms"] = (inputs | {"terms": "string"}, outputs)
    contract["list_terms"] = ({"ping": "int32"}, {"terms": "string"})
    stored = {"step": "int64", "state": "string", "states": "string"}
    contract["update_terms"] = (texts | {"kind": "string"}, stored)
    for name in ["beam_decode", "beam_decode_with_terms", "update", "update_memory"]:
        inputs, outputs = contract[name]
        contract[f"{name}_in_context"] = (inputs | {"context": "string"}, outputs)
    assert contract == {
        name: tuple(
            {key: spec.dtype.name for key, spec in specs.items()}
            for specs in (function.structured_input_signature[1], function.structured_outputs)
        )
        for name, function in hosts("attention").loaded.signatures.items()
    }


def test_it_translates_sentences_that_it_never_saw(host):
    right = [a == b.target for a, b in zip(host.translate(*SOURCES), toy.HELD_OUT, strict=True)]
    assert np.mean(right) >= 0.9


@pytest.mark.parametrize("beam", [1, 5])
@pytest.mark.parametrize("prefix", ["", "el " * 120], ids=["free", "at the cap"])
def test_neighbours_change_nothing(host, beam, prefix):
    prefix, source = prefix.strip(), "Close the door."
    texts, scores, truncated = row(host.decode([source], beam, prefix), 0)
    alone = texts, pytest.approx(scores, abs=1e-4), truncated
    assert row(host.decode([source, LONG], beam, [prefix, ""]), 0) == alone
    assert row(host.decode([LONG, source], [7, beam], ["Abra", prefix]), 1) == alone


def test_blank_in_gives_blank_out(host):
    translations = host.translate(SOURCES[0], "", "   ", "\xa0\t", SOURCES[1])
    assert translations == [*host.translate(SOURCES[0]), "", "", "", *host.translate(SOURCES[1])]
    reply = host.decode(["", " "])
    assert [row(reply, index) for index in (0, 1)] == [([""], [0.0], False)] * 2
    assert np.isfinite(reply["log_probs"]).all() and np.isfinite(reply["scores"]).all()


def test_the_best_of_five_is_the_single_result(host):
    five, one = host.decode(SOURCES), host("serving_default", source=SOURCES)
    assert five["translations"][:, 0].tolist() == one["translation"].tolist()
    np.testing.assert_allclose(five["log_probs"][:, 0], one["log_prob"], atol=1e-5)
    assert (np.diff(five["scores"]) <= 0).all()
    for index in range(len(SOURCES)):
        texts = row(five, index)[0]
        assert len(set(texts)) == len(texts) > 1


def test_scoring_the_decoders_output_gives_its_score(host, run_of, architecture):
    found = host.decode(SOURCES)
    scored = host("score", source=SOURCES, target=found["translations"][:, 0])
    np.testing.assert_allclose(scored["log_prob"], found["log_probs"][:, 0], atol=1e-4)
    tokens, codec = scored["tokens"], load_codec(run_of(architecture))
    if codec.find_spans.stand_ins:
        tokens = np.minimum(tokens, 2 * codec.source.tokenize(tf.constant(SOURCES))[1])
    normalised = scored["log_prob"] / tokens
    np.testing.assert_allclose(normalised, found["scores"][:, 0], atol=1e-4)


def test_with_the_same_subwords_holds_for_every_result(run_of, architecture):
    """On text so unlike its corpus, a model may spell a word otherwise than the tokenizer does."""
    model, codec = load_model(run_of(architecture))
    source = with_end(*codec.source.tokenize(tf.constant(["I need a receipt."])))
    found = searched(model, source, width=5, caps=[30])
    targets = with_end(found.ids[0], lengths(found.ids[0]))
    scored = model((tf.repeat(source, 5, axis=0), targets)).numpy()
    np.testing.assert_allclose(scored, found.log_probs[0], atol=1e-4)
    np.testing.assert_allclose(scored / lengths(targets).numpy(), found.scores[0], atol=1e-4)


def test_score_equals_the_equations(host, run_of, architecture):
    run, pair = run_of(architecture), ("Save the drawing.", "Guarde el plano.")
    sides = zip(load_codec(run)[:2], pair, strict=True)
    source, target = ([*t.tokenize(tf.constant([text]))[0][0].numpy(), 3] for t, text in sides)
    reply = host("score", source=pair[:1], target=pair[1:])
    wanted = equations.log_prob(run.recipe.model, host.base() | host.weights(), source, target)
    assert reply["log_prob"][0] == pytest.approx(wanted, rel=1e-4)
    assert reply["tokens"][0] == len(target)


def test_a_prefix_of_the_translation_is_completed_wherever_it_ends(host):
    source, target = "Print the small menu now.", "Imprima el menú pequeño ahora."
    prefixes = [target[:length] for length in range(len(target) + 1)]
    reply = host.decode([source] * len(prefixes), prefix=prefixes)
    assert {text.decode() for text in reply["translations"][:, 0]} == {target}


def test_every_result_starts_with_any_prefix(host):
    generator = random.Random(0)
    parts = [" ", "  ", "el", "arch", "Abr", "ñ", "\u2581", "日本", "<s>", "\n", "\0", "😀", "zzzz"]
    prefixes = ["".join(generator.choices(parts, k=generator.randint(1, 6))) for _ in range(40)]
    beams = [generator.randint(1, 5) for _ in prefixes]
    reply = host.decode([SOURCES[0], ""] * 20, beams, prefixes)
    for index, prefix in enumerate(prefixes):
        texts = row(reply, index)[0]
        assert 1 <= len(texts) <= beams[index]
        assert all(text.startswith(prefix) for text in texts), prefix


@pytest.mark.parametrize("source", ["é" * 100_000, "el-" * 200], ids=["bytes", "subwords"])
def test_a_source_past_a_limit_is_cut_and_says_so(host, source):
    reply = host("serving_default", source=[SOURCES[0], source])
    assert reply["truncated"].tolist() == [False, True]


def test_a_translation_that_reaches_the_cap_says_so(host):
    assert host.decode(SOURCES[:1], prefix=("el " * 120).strip())["truncated"][0]


def test_encode_gives_each_source_its_own_vector(host):
    together = host("encode", source=[SOURCES[0], LONG])["vector"]
    np.testing.assert_allclose(
        host("encode", source=SOURCES[:1])["vector"], together[:1], atol=1e-5
    )
    assert np.abs(together[0] - together[1]).max() > 0.01


def test_no_rows_in_gives_no_rows_out(host):
    replies = [host.decode([]), host("serving_default", source=[]), host("encode", source=[])]
    replies.append(host("score", source=[], target=[]))
    assert {len(value) for reply in replies for value in reply.values()} == {0}


def test_status_describes_the_export(host, run_of, architecture):
    architecture = run_of(architecture).recipe.model.architecture
    reply = host("status", ping=[7, 8])
    metadata = json.loads(reply["metadata"][1])
    assert reply["step"].tolist() == [0, 0]
    assert reply["state"][0].decode() == metadata["export_id"]
    assert (metadata["format_version"], metadata["languages"]) == (1, ["en", "es"])
    assert (metadata["architecture"], metadata["default_learner"]) == (architecture, "memory")
    assert metadata["limits"]["max_bytes"] == 1000


@pytest.mark.parametrize(
    ("code", "signature", "inputs"),
    [
        ("INVALID_UTF8", "serving_default", {"source": [b"caf\xe9"]}),
        ("INVALID_UTF8", "encode", {"source": [b"\xed\xa0\x80"]}),
        ("INVALID_UTF8", "beam_decode", {"source": ["a"], "prefix": [b"\xc3"], "beam_size": [1]}),
        ("TOO_LONG", "beam_decode", {"source": ["a"], "prefix": ["el " * 200], "beam_size": [1]}),
        ("TOO_LONG", "score", {"source": ["a"], "target": ["a" * 1001]}),
        ("TOO_LONG", "encode", {"source": ["el " * 200]}),
        ("BAD_SETTING", "beam_decode", {"source": ["a"], "prefix": [""], "beam_size": [0]}),
        ("BAD_SETTING", "beam_decode", {"source": ["a"], "prefix": [""], "beam_size": [10**9]}),
        ("BAD_SETTING", "beam_decode", {"source": ["a", "b"], "prefix": [""], "beam_size": [1]}),
        ("BAD_SETTING", "score", {"source": ["a", "b"], "target": ["a"]}),
    ],
)
def test_refusals_have_their_codes(hosts, code, signature, inputs):
    with pytest.raises(tf.errors.InvalidArgumentError, match=code):
        hosts("attention")(signature, **inputs)
