from seq2seq_online.monolingual import aligning
from seq2seq_online.monolingual.outline import Node, Text


def pairs(ours, theirs):
    """By index. A block that starts with # is a heading."""
    sides = (
        [Node("h" if t[0] == "#" else "p", n, n, [Text(0, 0, t, str)]) for n, t in enumerate(side)]
        for side in (ours, theirs)
    )
    return {a.start: b.start for a, b in aligning.aligned(*sides).items()}


def test_equal_structure_is_aligned_one_to_one_whatever_it_says():
    assert pairs(["Port 80", "Port 443"], ["Port 443", "Port 80"]) == {0: 0, 1: 1}


def test_numbers_and_cognates_tell_which_block_is_new():
    ours = ["Wait for 30 days.", "Keep your things.", "Check the security."]
    assert pairs(ours, ["Attendez 30 jours.", "Voyez la sécurité."]) == {0: 0, 2: 1}


def test_length_tells_where_the_scripts_share_nothing():
    ours = ["Yes", "A much longer text, which goes on for a good while before it ends", "Stop here"]
    theirs = ["Гораздо более длинный текст, который долго не может закончиться", "Стоп здесь"]
    assert pairs(ours, theirs) == {1: 0, 2: 1}


def test_kinds_are_never_mixed():
    assert pairs(["# Version 2", "Text"], ["Version 2"]) == {1: 0}
    assert pairs(["Text"], []) == {}


def test_a_long_new_chapter_is_found_without_filling_the_table(monkeypatch):
    worth, tried = aligning._Table._worth, []
    monkeypatch.setattr(aligning._Table, "_worth", lambda *a: tried.append(1) or worth(*a))
    kept = [*range(100), *range(250, 500)]
    found = pairs([f"Step {n}" for n in range(500)], [f"Étape {n}" for n in kept])
    assert list(found) == kept and len(tried) < 500 * 50
