import re
from xml.etree import ElementTree

from seq2seq_online.training.synthetic import add_synthetic_spans
from tests import toy

PAIRS = toy.pairs()
GLOSSARY = toy.VERBS | toy.NOUNS | {"the": "el", "now": "ahora"}
GLOSSARY |= {word.strip(): other.strip() for word, other in toy.ADJECTIVES.items()}


def test_tags_go_round_words_that_translate_each_other():
    compared = 0
    for pair in list(add_synthetic_spans(PAIRS, 1.0, seed=0)):
        ours, theirs = (sorted(re.findall(r"{\w+}|&#\d+;", side)) for side in pair)
        assert ours == theirs
        bare = [re.sub(r"{\w+}|&#\d+;[st]?", "", side) for side in pair]
        source, target = (ElementTree.fromstring(f"<all>{side}</all>") for side in bare)
        for element in source.iterfind(".//*"):
            ours, theirs = (
                re.findall(r"[^\W\d]+", "".join(e.itertext()))
                for e in (element, target.find(f".//{element.tag}"))
            )
            assert sorted(GLOSSARY[word] for word in ours) == sorted(theirs), pair
            compared += 1
    assert compared > len(PAIRS)


def test_the_share_and_the_seed_decide_which_pairs_change():
    changed = list(add_synthetic_spans(PAIRS, 0.25, seed=1))
    assert 0.15 < sum(a != b for a, b in zip(changed, PAIRS, strict=True)) / len(PAIRS) < 0.35
    assert list(add_synthetic_spans(PAIRS, 0.25, seed=1)) == changed
    assert list(add_synthetic_spans(PAIRS, 0.0, seed=1)) == PAIRS
