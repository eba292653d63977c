import json
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import sacrebleu
import tensorflow as tf
from matplotlib.image import imread

from seq2seq_online import Translator
from seq2seq_online.corpus import Pair
from seq2seq_online.experiments.analysis import (
    Analysis,
    Group,
    analyze,
    grouped_bleu,
    principal_components,
)
from seq2seq_online.experiments.analysis_report import write_analysis
from tests import toy


def test_each_group_has_sacrebleus_score_of_its_own_segments():
    random = np.random.default_rng(0)
    references = [target for _, target in toy.TRAIN]
    hypotheses = [
        text.replace("el", "la") if random.random() < 0.4 else text for text in references
    ]
    keys = random.geometric(0.2, len(references)).tolist()
    groups = grouped_bleu(keys, hypotheses, references)
    assert len(groups) > 4 and sum(group.segments for group in groups) == len(keys)
    for low, high, segments, bleu in groups:
        held = [n for n, key in enumerate(keys) if low <= key <= high]
        wanted = sacrebleu.corpus_bleu(
            [hypotheses[n] for n in held], [[references[n] for n in held]]
        )
        assert (segments, bleu) == (len(held), pytest.approx(wanted.score))


def test_headings_are_grouped_with_segments_that_have_four_grams():
    texts = [" ".join("abcdefgh"[:length]) for length in range(1, 9) for _ in range(25)]
    groups = grouped_bleu([len(text.split()) for text in texts], texts, texts, first=4)
    assert [group[:3] for group in groups[:2]] == [(1, 4, 100), (5, 5, 25)]
    assert [group.bleu for group in groups] == pytest.approx([100] * 5)


def test_principal_components_are_the_covariances_eigenvectors():
    vectors = np.random.default_rng(0).normal(3, [1, 5, 0.2, 2], (50, 4))
    values, axes = np.linalg.eigh(np.cov(vectors.T))
    coordinates, explained = principal_components(vectors)
    np.testing.assert_allclose(abs(coordinates), abs((vectors - vectors.mean(0)) @ axes[:, :1:-1]))
    np.testing.assert_allclose(explained, values[:1:-1] / values.sum())


def test_awkward_segments_are_ranked_drawn_and_stay_text(export, hosts, tmp_path, monkeypatch):
    loaded = hosts("attention").loaded
    monkeypatch.setattr(tf.saved_model, "load", lambda _: loaded)
    pairs = [*toy.HELD_OUT[:2], Pair(r"Open $\x$ <script>猫", "Abra"), Pair("12", "12")]
    with Translator.load(export) as translator:
        alone = analyze(translator, [Pair("Open the zebra", "Abra")], Counter(the=9, open=2))
        analysis = analyze(translator, [*pairs, Pair("file " * 400, "archivo")])
    assert alone.by_rarity[0].low == pytest.approx((2 + 1 + 3) / 3)
    assert [point.source for point in analysis.points] == [pair.source for pair in pairs]
    assert "<script" not in write_analysis(analysis, tmp_path).read_text()
    assert json.loads((tmp_path / "analysis.json").read_bytes())["by_length"][0]["segments"] == 5
    assert imread(tmp_path / "attention.png").std() > 0.05

    nothing = Analysis(0, [Group(1, 1, 1, 0)], [Group(1, 1, 1, 0)], False, [], [0, 0], [])
    assert "no attention" in write_analysis(nothing, tmp_path).read_text()
    assert not (tmp_path / "attention.png").exists()


def test_text_without_spaces_is_measured_and_scored_by_its_characters():
    copying_stand_in = SimpleNamespace(
        languages=("ja", "zh"),
        has_attention=False,
        search=lambda sources: [[SimpleNamespace(text=source)] for source in sources],
        encode=lambda sources: [[1.0, len(sources[0])]],
    )
    analysis = analyze(
        copying_stand_in, [Pair(text, text) for text in ("保存文件", "请先保存PDF文件")]
    )
    assert analysis.bleu == pytest.approx(100)
    assert analysis.by_length == [(4, 7, 2, pytest.approx(100))]
