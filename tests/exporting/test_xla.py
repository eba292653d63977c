"""An --xla export against the plain one, inside each bucket and beyond the last."""

import numpy as np
import pytest

from seq2seq_online import ConfigError, export
from tests import tiers, toy

SOURCES = [
    *(" and ".join(pair.source[:-1] for pair in toy.HELD_OUT[:count]) for count in (1, 2, 5, 12)),
    "Open the <b>new</b> {file} 58.",
    "Open the file.\nClose the menu.",
]
compiling = pytest.mark.parametrize("architecture", tiers.RECURRENT)


@pytest.fixture
def both(hosts, architecture):
    return hosts(architecture), hosts(architecture, True)


def test_a_transformer_is_refused_and_nothing_is_written(run_of, tmp_path):
    with pytest.raises(ConfigError, match="Leave --xla out"):
        export(run_of("imported").folder, tmp_path, xla=True)
    assert not list(tmp_path.iterdir())


@compiling
def test_warming_up_changes_nothing(both):
    before = both[1].everything()
    for signature in ("warm_up", "warm_up_learning"):
        assert both[1](signature, ping=[0])["ready"].tolist() == [True]
    np.testing.assert_equal(both[1].everything(), before)


@compiling
def test_it_translates_as_the_plain_export_does(both):
    calls = [([source], 5, "") for source in [*SOURCES, ""]]
    for call in [*calls, (SOURCES, 5, ""), (SOURCES[:1], 2, ""), (SOURCES[:1], 5, "Gua")]:
        plain, compiled = (host.decode(*call) for host in both)
        assert compiled["translations"].tolist() == plain["translations"].tolist()
        assert compiled["truncated"].tolist() == plain["truncated"].tolist()
        np.testing.assert_allclose(compiled["log_probs"], plain["log_probs"], atol=1e-3)


@pytest.mark.parametrize(("learner", "iterations"), [("sgd", 2), ("adagrad", 1)])
@compiling
def test_it_learns_as_the_plain_export_does(both, learner, iterations):
    start = both[0].weights()
    for host in both:
        for source in SOURCES:
            settings = {"clip_norm": 1.0, "iterations": iterations}
            host.update(source, "Abra el informe nuevo.", learner, **settings)
    plain, compiled = (host.weights() for host in both)
    for name, weight in plain.items():
        assert np.linalg.norm(compiled[name] - weight) < 0.01 * np.linalg.norm(weight - start[name])
