"""Lets tests open a model many times, for the price of reading its variables."""

from types import SimpleNamespace
from weakref import WeakValueDictionary

import numpy as np
import tensorflow as tf

from seq2seq_online.artifact.variables import state_variables
from seq2seq_online.runtime.hosts import in_process, shared_graph
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.replicas.local_replica import LocalReplica


class Reloading:
    """Stands in for `tf.saved_model.load`: one real graph, given each folder's variables in turn.

    A Translator that is closed leaves its values in the host's variables.
    """

    def __init__(self, host, monkeypatch):
        self.host, self._open = host, None
        start, close = LocalReplica.__init__, InProcessModel.close

        def started(replica, *arguments, **options):
            start(replica, *arguments, **options)
            self._open = replica

        def closed(model):
            if self._open and model is self._open._model:
                self._show()
                self._open = None
            close(model)

        # Another test may still hold a graph that was really loaded from the same folder.
        monkeypatch.setattr(shared_graph, "_graphs", WeakValueDictionary())
        monkeypatch.setattr(tf.saved_model, "load", self._load)
        monkeypatch.setattr(LocalReplica, "__init__", started)
        monkeypatch.setattr(InProcessModel, "close", closed)
        # The graph stays, so there is nothing to collect.
        monkeypatch.setattr(in_process, "gc", SimpleNamespace(collect=lambda: None))

    def after(self, *edits):
        """All that the export holds once a plain host has called `update` with each of `edits`."""
        self.host.restore()
        for edit in edits:
            self.host.update(*edit)
        return self.host.everything()

    def after_importing(self, *pairs):
        """As `after`, for one call of `update_pairs`."""
        self.host.restore()
        sources, targets = zip(*pairs, strict=True)
        blank = [""] * len(pairs)
        self.host(
            "update_pairs", source=sources, target=targets, context=blank, expected_state=[""]
        )
        return self.host.everything()

    def holds(self, wanted):
        """Whether the Translator that was opened last is `wanted`, bit for bit."""
        if self._open:
            self._show()
        return all(map(np.array_equal, self.host.everything(), wanted))

    def _show(self):
        variables = state_variables(self.host.loaded)
        for key, value in self._open._model._values().items():
            variables[key].assign(value, read_value=False)

    def _load(self, folder):
        self.host.restore(folder)
        return self.host.loaded
