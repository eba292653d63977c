from benchmarks.soak import Soak


def test_after_sigkill_each_acknowledged_edit_is_held_once(export, tmp_path, graph):
    soak = Soak(export, tmp_path, seed=0)
    soak.run(kills=4)
    soak.compare()
    assert soak.counts["kills"] == 4 and len(soak.learnt) >= 2
