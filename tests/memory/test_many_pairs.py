"""`update_pairs`, against `update_memory` at a rate of 0, which stores one pair at a time."""

import json

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.memory.notes import read_notes
from tests import toy

SOUND = ("Open the file.", "Abra el fichero.", "")
ROWS = [
    SOUND,
    ("Open the file.", "Abrir el archivo", "menu"),
    ("1.5", "1.5", ""),  # has no piece for the model to read
    ("Save the menu. Print 12 reports.", "Guarde el menú. Imprima 12 informes.", ""),
    *((*pair, "") for pair in toy.TRAIN[:15]),
    ("Close the new panel now.", "Xqzwv kjhgf wqxzk vbnmq.", ""),
    ("Open the file.", "Abra el recibo.", ""),
]


def send(host, rows, expected_state=""):
    columns = dict(zip(["source", "target", "context"], zip(*rows, strict=True), strict=True))
    return host("update_pairs", **columns, expected_state=[expected_state])


def joined(replies):
    return {name: np.concatenate([reply[name] for reply in replies]) for name in replies[0]}


def check_same_memory(ours, theirs):
    """The records are compared field by field, since the notes in them may be rounded otherwise."""
    for mine, other in zip(ours, theirs, strict=True):
        if np.ndim(mine) == 0 or mine.dtype != object:
            np.testing.assert_array_equal(mine, other)
            continue
        fields = [[record.split(b"\xff") for record in side] for side in (mine, other)]
        texts = [[parts[:2] + parts[2::2] for parts in side] for side in fields]
        assert texts[0] == texts[1]
        notes = [read_notes([b"".join(parts[3::2]) for parts in side], 500) for side in fields]
        for field in ("token", "guess", "surprise", "attention", "word_bytes"):
            np.testing.assert_allclose(*(getattr(each, field) for each in notes), atol=0.005)


def test_it_stores_what_single_updates_would_and_moves_no_weight(host):
    settings = {"learning_rate": [0.0], "clip_norm": [0.0], "iterations": [1]}
    weights = host.weights()
    single = joined(
        [
            host(
                "update_memory_in_context",
                **{"source": [source], "target": [target], "context": [context]},
                **{"expected_state": [""], **settings},
            )
            for source, target, context in ROWS
        ]
    )
    memory = host.everything()[-7:]
    host.restore()
    found = send(host, ROWS)
    check_same_memory(host.everything()[-7:], memory)
    np.testing.assert_allclose(found["loss"], single["loss"], rtol=1e-4, atol=1e-4)
    assert found["doubtful"].tolist() == single["doubtful"].tolist()
    assert found["step"].tolist() == list(range(1, len(ROWS) + 1))
    np.testing.assert_equal(host.weights(), weights)


def test_nothing_depends_on_how_rows_are_divided_among_calls(hosts):
    host = hosts("attention")
    # Enough tokens for the model to read them in several batches.
    rows = ROWS + [(f"{s} {s} {s}", f"{t} {t} {t}", "") for s, t in toy.TRAIN[:150]] + ROWS[:4]
    whole, everything = send(host, rows), host.everything()
    assert host.translate("Open the file.") == ["Abrir el archivo"]
    assert len(set(whole["state"])) == len(rows)
    assert host("status", ping=[0])["state"][0] == whole["state"][-1]

    host.restore()
    replies = [send(host, rows[:1])]
    for part in rows[1:2], rows[2:3], rows[3:40], rows[40:]:
        replies.append(send(host, part, replies[-1]["state"][-1]))
    for name in ("step", "state", "doubtful"):
        assert joined(replies)[name].tolist() == whole[name].tolist()
    check_same_memory(host.everything(), everything)


def test_one_bad_row_refuses_the_call_and_nothing_is_stored(hosts):
    host = hosts("attention")
    most = json.loads(host("status", ping=[0])["metadata"][0])["update_pairs"]
    send(host, [SOUND] * most)
    before = host.everything()
    sound = {"source": ["Open"], "target": ["Abrir"], "context": [""], "expected_state": [""]}
    calls = [
        ("EMPTY", lambda: send(host, [SOUND, ("Open", " ", "")])),
        ("TOO_LONG", lambda: send(host, [SOUND, ("long " * 700, "largo", "")])),
        ("INVALID_UTF8", lambda: send(host, [SOUND, (b"\xff", "Abrir", "")])),
        ("STATE_MISMATCH", lambda: send(host, ROWS, "stale")),
        ("BAD_SETTING", lambda: send(host, [SOUND] * (most + 1))),
    ]
    no_rows = {"source": [], "target": [], "context": []}
    for wrong in no_rows, {"context": ["", ""]}, {"expected_state": ["", ""]}:
        calls.append(("BAD_SETTING", lambda wrong=wrong: host("update_pairs", **sound | wrong)))
    for code, call in calls:
        with pytest.raises(tf.errors.InvalidArgumentError, match=code):
            call()
    np.testing.assert_equal(host.everything(), before)

    for weight in host.loaded.weights.values():
        weight.assign(weight * np.nan)
    with pytest.raises(tf.errors.InvalidArgumentError, match="NOT_FINITE"):
        send(host, ROWS)
    np.testing.assert_equal(host.everything()[-9:], before[-9:])
