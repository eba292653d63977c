"""The rules that learn from one post-edit. This table imports no TensorFlow."""

import importlib
from typing import TYPE_CHECKING

from seq2seq_online.config import LearnerSettings

if TYPE_CHECKING:
    from seq2seq_online.learners.rule import Rule

# Each name is a module here, with its default settings. docs/quality.md says where they are from.
LEARNERS = {
    "sgd": LearnerSettings(learning_rate=0.1, clip_norm=1.0),
    "adagrad": LearnerSettings(learning_rate=0.003),
}
DEFAULT_LEARNER = "adagrad"


def load_rule(name: str) -> "Rule":
    return importlib.import_module(f"{__name__}.{name}").RULE
