"""Lets tests open a model many times, for the price of reading its variables."""

from types import SimpleNamespace

import numpy as np
import tensorflow as tf

from seq2seq_online.artifact.variables import state_variables
from seq2seq_online.runtime.hosts import in_process
from seq2seq_online.runtime.hosts.in_process import InProcessModel


class Reloading:
    """Stands in for `tf.saved_model.load`: one real graph, given each folder's variables in turn.

    A model that is closed leaves its values in the host's variables.
    """

    def __init__(self, host, monkeypatch):
        self.host, self._open = host, None
        start, close = InProcessModel.__init__, InProcessModel.close

        def started(model, export):
            start(model, export)
            self._open = model

        def closed(model):
            if model is self._open:
                self._show()
                self._open = None
            close(model)

        monkeypatch.setattr(tf.saved_model, "load", self._load)
        monkeypatch.setattr(InProcessModel, "__init__", started)
        monkeypatch.setattr(InProcessModel, "close", closed)
        # The graph stays, so there is nothing to collect.
        monkeypatch.setattr(in_process, "gc", SimpleNamespace(collect=lambda: None))

    def after(self, *edits):
        """All that the export holds once a plain host has called `update` with each of `edits`."""
        self.host.restore()
        for edit in edits:
            self.host.update(*edit)
        return self.host.everything()

    def holds(self, wanted):
        """Whether the model that was opened last is `wanted`, bit for bit."""
        if self._open:
            self._show()
        return all(map(np.array_equal, self.host.everything(), wanted))

    def _show(self):
        variables = state_variables(self.host.loaded)
        for key, value in self._open._values().items():
            variables[key].assign(value, read_value=False)

    def _load(self, folder):
        self.host.restore(folder)
        return self.host.loaded
