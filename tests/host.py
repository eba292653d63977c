"""Calls an export as any host would: through tf.saved_model.load and its signatures."""

import runpy
from pathlib import Path

import tensorflow as tf

from seq2seq_online.artifact.variables import state_variables
from seq2seq_online.learners import LEARNERS

PYTHON_HOST = Path(__file__).parents[1] / "export/python_host.py"
_EXAMPLE = runpy.run_path(str(PYTHON_HOST))
KeptState, Refused = _EXAMPLE["KeptState"], _EXAMPLE["StateError"]


def usual_settings(learner):
    """The inputs of `update_NAME`, beside the texts."""
    settings = vars(LEARNERS[learner])
    if "margin" in settings:
        return settings | {"hypothesis": ""}
    return {"learning_rate": 0.01, "clip_norm": 0.0, "iterations": 1}


class Host:
    def __init__(self, folder):
        self.folder = folder
        self.loaded = tf.saved_model.load(str(folder))
        self._changing = state_variables(self.loaded)

    def __call__(self, signature, **inputs):
        function = self.loaded.signatures[signature]
        specs = function.structured_input_signature[1]
        tensors = {name: tf.constant(value, specs[name].dtype) for name, value in inputs.items()}
        return {name: value.numpy() for name, value in function(**tensors).items()}

    def decode(self, sources, beam_size=5, prefix=""):
        def rows(value):
            return value if isinstance(value, list) else [value] * len(sources)

        return self("beam_decode", source=sources, prefix=rows(prefix), beam_size=rows(beam_size))

    def translate(self, *sources):
        return [text.decode() for text in self("serving_default", source=sources)["translation"]]

    def update(self, source, target, learner=None, expected_state="", **settings):
        inputs = {"source": source, "target": target, "expected_state": expected_state}
        if learner:
            inputs |= usual_settings(learner) | settings
        signature = f"update_{learner}" if learner else "update"
        return self(signature, **{name: [value] for name, value in inputs.items()})

    def weights(self):
        return {name: variable.numpy() for name, variable in self.loaded.weights.items()}

    def base(self):
        """The weights that no update may change."""
        return {name: variable.numpy() for name, variable in self.loaded.base.items()}

    def everything(self):
        """All that an update may change: weights, the learners' state, the memory, and `state`."""
        state, memory = self.loaded.state, vars(self.loaded.memory)
        held = [self.loaded.weights, self.loaded.slots, state.step, state.fingerprint]
        held += [value for _, value in sorted(memory.items()) if isinstance(value, tf.Variable)]
        return [variable.numpy() for variable in tf.nest.flatten(held)]

    def keep(self, folder, *edits):
        """One life of a host that keeps its state: it starts afresh, learns `edits` and saves."""
        self.restore()
        kept = KeptState(self.loaded, folder)
        for edit in edits:
            self.update(*edit)
            kept.save()
        kept.close()

    def restore(self, version=None):
        """All that an update may change. `tf.train.Checkpoint` takes many times as long."""
        reader = tf.train.load_checkpoint(f"{version or self.folder}/variables/variables")
        for key, variable in self._changing.items():
            variable.assign(reader.get_tensor(key), read_value=False)
