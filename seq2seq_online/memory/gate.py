"""A small network that weighs each entry against the model, from its facts and cues.

Its inputs mean the same for every model, vocabulary and language, so its weights are part of the
package. `benchmarks/fit_gate.py` makes them.
N: sentences, R: their hypotheses, `width` each, J: entries.
"""

import json
from collections.abc import Callable
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from seq2seq_online.graph import dimensions
from seq2seq_online.memory.cues import CUES
from seq2seq_online.memory.entries import FACTS

WEIGHTS_FILE = "gate.json"
_LOUDEST = 15.0  # in nats above the model


class Gate(NamedTuple):
    """score = output · relu(from_facts · facts + from_cues · cues). The fact `real` is the bias."""

    from_facts: Any  # [H, FACTS]
    from_cues: Any  # [H, CUES]
    output: Any  # [1, H]

    @classmethod
    def shipped(cls, attends: bool) -> "Gate":
        text = resources.files(__package__).joinpath(WEIGHTS_FILE).read_text(encoding="utf-8")
        rows = json.loads(text)["with_attention" if attends else "without_attention"]
        groups = (FACTS, CUES, ["output"])
        facts, cues, output = (np.array([rows[n] for n in names], np.float32) for names in groups)
        return cls(facts.T, cues.T, output)

    def weigher(self, facts: tf.Tensor, width: Any) -> Callable[[tf.Tensor], tf.Tensor]:
        """For [FACTS, N, J], a map from [CUES, R, J] to votes [R, J]. The model has one vote."""
        _, sentences, count = dimensions(facts)
        facts = tf.gather(facts, tf.range(sentences * width) // width, axis=1)
        known = tf.matmul(self.from_facts, tf.reshape(facts, [len(FACTS), -1]))
        real, shape = facts[FACTS.index("real")], tf.stack([sentences * width, count])

        def votes(cues: tf.Tensor) -> tf.Tensor:
            hidden = tf.matmul(self.from_cues, tf.reshape(cues, [len(CUES), -1])) + known
            scores = tf.reshape(tf.matmul(self.output, tf.nn.relu(hidden)), shape)
            return tf.exp(tf.minimum(scores, _LOUDEST)) * real

        return votes
