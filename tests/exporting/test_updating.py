import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.config.settings import DecodingSettings
from seq2seq_online.decoding.decoder import Decoder
from seq2seq_online.exporting.state import State
from seq2seq_online.exporting.translating import pair_reader
from seq2seq_online.exporting.updating import Updates
from seq2seq_online.learners import LEARNERS, load_rule
from seq2seq_online.learners.descent import Descent
from seq2seq_online.learners.gradients import PairGradients
from seq2seq_online.memory.memory import Memory
from seq2seq_online.runs.loading import load_model
from tests import tiers
from tests.host import usual_settings

EDIT = "Open the file.", "Abra el informe."


def test_the_next_call_reflects_an_update(host):
    before = host("score", source=EDIT[:1], target=EDIT[1:])["log_prob"][0]
    assert host.translate(EDIT[0]) == ["Abra el archivo."]
    reply = host.update(*EDIT, "adagrad", iterations=10)
    assert (reply["loss"][0], reply["step"][0]) == (pytest.approx(-before, rel=1e-4), 1)
    assert host.translate(EDIT[0]) == [EDIT[1]]
    status = host("status", ping=[0])
    assert (status["step"][0], status["state"][0]) == (1, reply["state"][0])


def test_a_retry_with_the_old_state_does_not_learn_twice(host):
    state = host("status", ping=[0])["state"][0]
    reply = host.update(*EDIT, expected_state=state)
    with pytest.raises(tf.errors.InvalidArgumentError, match="STATE_MISMATCH"):
        host.update(*EDIT, expected_state=state)
    assert host.update(*EDIT, expected_state=reply["state"][0])["step"][0] == 2


def test_the_state_follows_from_every_input_and_their_order(hosts):
    def state_after(*updates):
        host = hosts("attention")
        return [host.update(*texts, **settings)["state"][0] for *texts, settings in updates][-1]

    first, second = ("a b", "c", "sgd", {}), ("a", " bc", "sgd", {})
    histories = [
        [first],
        [second],
        [first, second],
        [second, first],
        [("a b", "c", "adagrad", {})],
        [("a b", "c", "sgd", {"learning_rate": np.nextafter(np.float32(0.01), 1)})],
        [("a b", "c", "sgd", {"clip_norm": 9})],
        [("a b", "c", "sgd", {"iterations": 2})],
    ]
    states = [state_after(*history) for history in histories]
    assert len(set(states)) == len(histories)
    assert state_after(first, second) == states[2]


REFUSALS = [
    ("STATE_MISMATCH", {"expected_state": ["0123456789abcdef"]}),
    ("TOO_LONG", {"source": ["secret " * 500_000]}),
    ("TOO_LONG", {"target": ["secret " * 130]}),
    ("EMPTY", {"source": [""]}),
    ("EMPTY", {"target": [" \xa0"]}),
    ("INVALID_UTF8", {"source": [b"secret \xff"]}),
    ("INVALID_UTF8", {"target": [b"secret \xc3"]}),
    ("BAD_SETTING", {"source": ["secret", "secret"]}),
    ("BAD_SETTING", {"target": []}),
    ("BAD_SETTING", {"iterations": [1, 1]}),
    ("BAD_SETTING", {"iterations": [0]}),
    ("BAD_SETTING", {"iterations": [101]}),
    ("BAD_SETTING", {"learning_rate": [-0.1]}),
    ("BAD_SETTING", {"learning_rate": [np.nan]}),
    ("BAD_SETTING", {"clip_norm": [np.inf]}),
    ("NOT_FINITE", {"learning_rate": [1e30]}),
    ("NOT_FINITE", {"learning_rate": [1e30], "iterations": [3]}),
    ("BAD_SETTING", {"margin": [-1.0]}),
    ("BAD_SETTING", {"aggressiveness": [np.nan]}),
    ("TOO_LONG", {"hypothesis": ["secret " * 130]}),
    ("INVALID_UTF8", {"hypothesis": [b"secret \xff"]}),
    ("NOT_FINITE", {"margin": [1e30], "aggressiveness": [1e30]}),
]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("kind", [("attention",), ("lstm",), ("attention", True)], ids=str)
def test_a_refused_update_changes_nothing(hosts, kind, learner):
    check_refusals(hosts(*kind), learner)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("architecture", tiers.TRANSFORMERS)
def test_adapters_are_guarded_and_saved_and_their_base_never_changes(host, learner, tmp_path):
    base = host.base()
    assert base and not base.keys() & host.weights().keys()
    check_saved_whole(host, learner, tmp_path)
    check_refusals(host, learner)
    np.testing.assert_equal(host.base(), base)


@pytest.mark.parametrize("learner", ["sgd", "memory", "pa"])
def test_the_graph_optimiser_keeps_every_guard(hosts, optimised, learner):
    check_refusals(hosts("attention"), learner)


def check_refusals(host, learner):
    sound = {"source": EDIT[:1], "target": EDIT[1:], "expected_state": [""]}
    sound |= {name: [value] for name, value in usual_settings(learner).items()}
    host(f"update_{learner}", **sound)
    before = host.everything()
    for code, inputs in REFUSALS:
        if not inputs.keys() <= sound.keys():
            continue  # not a setting of this learner
        with pytest.raises(tf.errors.InvalidArgumentError, match=code) as refusal:
            host(f"update_{learner}", **sound | inputs)
        assert "secret" not in refusal.value.message
        np.testing.assert_equal(host.everything(), before, err_msg=code)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("kind", [("attention",), ("lstm",), ("attention", True)], ids=str)
def test_a_learner_s_state_is_saved_whole(hosts, kind, learner, tmp_path):
    check_saved_whole(hosts(*kind), learner, tmp_path)


def check_saved_whole(host, learner, tmp_path):
    start, later = host.weights(), ("Close the file.", "Cierre el informe.")
    host.update(*EDIT, learner)
    assert any((value != start[name]).any() for name, value in host.weights().items())
    saved = tf.train.Checkpoint(host.loaded).write(str(tmp_path / "saved"))
    unbroken = host.update(*later, learner), host.everything()
    host.restore()
    tf.train.Checkpoint(host.loaded).read(saved)
    np.testing.assert_equal((host.update(*later, learner), host.everything()), unbroken)


def test_a_loss_that_is_not_finite_is_refused(host):
    (bias,) = (v for k, v in host.loaded.weights.items() if k.endswith(("/output_bias", "/shift")))
    bias.assign(tf.fill(bias.shape, np.inf))
    before = host.everything()
    with pytest.raises(tf.errors.InvalidArgumentError, match="NOT_FINITE"):
        host.update(*EDIT)
    np.testing.assert_equal(host.everything(), before)


def test_the_state_is_checked_again_just_before_the_writes(run_of, optimised):
    decoder, state = Decoder(*load_model(run_of("lstm")), DecodingSettings()), State("base")
    weights, gradients = decoder.model.named_variables(), PairGradients(decoder.model, xla=False)

    def overtaken(*arguments):
        """Stands in for another caller, whose update ends while this one computes."""
        measured = gradients(*arguments)
        with tf.control_dependencies([measured.loss]):
            state.fingerprint.assign("another")
        return measured

    descent = Descent(load_rule("sgd"), weights)
    memory = Memory(decoder.model, decoder.codec, 10)
    updates = Updates(pair_reader(decoder), state, memory)
    learn = updates.by_descent("sgd", descent, overtaken, remembers=True)
    before = [weight.numpy() for weight in weights.values()]
    with pytest.raises(tf.errors.InvalidArgumentError, match="STATE_MISMATCH"):
        learn(*(tf.constant([value]) for value in [*EDIT, "base", "", 0.1, 0.0, 1]))
    assert state.fingerprint.numpy() == b"another"
    assert memory.store.writes.numpy() == 0
    np.testing.assert_equal([weight.numpy() for weight in weights.values()], before)
