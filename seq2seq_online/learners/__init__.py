"""The rules that learn from one post-edit. This table imports no TensorFlow."""

import importlib
from typing import TYPE_CHECKING

from seq2seq_online.config.settings import (
    AnyLearnerSettings,
    LearnerSettings,
    MarginSettings,
    SoftMarginSettings,
    SubgradientSettings,
)

if TYPE_CHECKING:
    from seq2seq_online.learners.rule import MarginRule, Rule

# Each name is a module here, with its default settings. docs/quality.md says where they are from.
LEARNERS: dict[str, AnyLearnerSettings] = {
    "memory": LearnerSettings(learning_rate=0.004),
    "sgd": LearnerSettings(learning_rate=0.4, clip_norm=1.0),
    "adagrad": LearnerSettings(learning_rate=0.003),
    "pa": MarginSettings(margin=1.0, iterations=3),
    "pa1": SoftMarginSettings(margin=1.0, aggressiveness=0.0003),
    "pa2": SoftMarginSettings(margin=1.0, aggressiveness=0.00001),
    "pas": SubgradientSettings(margin=1.0, learning_rate=0.0001, aggressiveness=1.0, iterations=3),
}
DEFAULT_LEARNER = "memory"


def load_rule(name: str) -> "Rule | MarginRule":
    return importlib.import_module(f"{__name__}.{name}").RULE
