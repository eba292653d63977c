"""An --xla export against the plain one, inside each bucket and beyond the last."""

import numpy as np
import pytest

from tests import toy

SOURCES = [" ".join(pair.source for pair in toy.HELD_OUT[:count]) for count in (1, 2, 7, 16)]


@pytest.fixture
def both(hosts, architecture):
    return hosts(architecture), hosts(architecture, True)


def test_warming_up_changes_nothing(both):
    before = both[1].everything()
    both[1]("warm_up", ping=[0])
    np.testing.assert_equal(both[1].everything(), before)


def test_it_translates_as_the_plain_export_does(both):
    calls = [([source], 5, "") for source in [*SOURCES, ""]]
    for call in [*calls, (SOURCES, 5, ""), (SOURCES[:1], 2, ""), (SOURCES[:1], 5, "Gua")]:
        plain, compiled = (host.decode(*call) for host in both)
        assert compiled["translations"].tolist() == plain["translations"].tolist()
        assert compiled["truncated"].tolist() == plain["truncated"].tolist()
        np.testing.assert_allclose(compiled["log_probs"], plain["log_probs"], atol=1e-3)


def test_it_learns_as_the_plain_export_does(both):
    start = both[0].weights()
    for host in both:
        for source in SOURCES:
            host.update(source, "Abra el informe nuevo.", "sgd", clip_norm=1.0, iterations=2)
    plain, compiled = (host.weights() for host in both)
    for name, weight in plain.items():
        assert np.linalg.norm(compiled[name] - weight) < 0.01 * np.linalg.norm(weight - start[name])
