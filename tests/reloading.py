"""Lets tests open a model many times, for the price of reading its variables."""

import numpy as np
import tensorflow as tf


class Reloading:
    """Stands in for `tf.saved_model.load`: one real graph, given each folder's variables in turn.

    So only one Translator may be open at a time, and `after` is called while none is.
    """

    def __init__(self, host, monkeypatch):
        self.host = host
        monkeypatch.setattr(tf.saved_model, "load", self._load)

    def after(self, *edits):
        """All that the export holds once a plain host has called `update` with each of `edits`."""
        self.host.restore()
        for edit in edits:
            self.host.update(*edit)
        return self.host.everything()

    def holds(self, wanted):
        """Whether the model that was opened last is `wanted`, bit for bit."""
        return all(map(np.array_equal, self.host.everything(), wanted))

    def _load(self, folder):
        self.host.restore(folder)
        return self.host.loaded
