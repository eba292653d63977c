"""A stand-in for a Translator, whose scores are known in advance and which needs no TensorFlow."""

import os
import signal
import time

from seq2seq_online.errors import RefusedError
from seq2seq_online.runtime.results import Candidate
from tests import toy

# Learning rates with a part to play. Any other learns the client's term after 1 / rate edits.
RAMBLES, OVERFLOWS, INTERRUPTS, DIES, DAWDLES = 100, 200, 300, 400, 500
_TRAINED = dict(toy.pairs())


class StandIn:
    calls = []  # noqa: RUF012 (of all in this process: a learner, or None, and the sources)

    def __init__(self, export):
        self.learner, self._learnt = None, 0.0

    def search(self, sources, terms=()):
        self.calls.append((self.learner, sources))
        return [[Candidate(self._translation(source), 0.0, 0.0, False)] for source in sources]

    def candidates(self, source, terms=()):
        return self.search([source])[0]

    def learn(self, source, target):
        rate = self.learner.settings["learning_rate"]
        if rate == OVERFLOWS:
            raise RefusedError("NOT_FINITE", "")
        if rate == INTERRUPTS:
            raise KeyboardInterrupt
        if rate == DIES:
            os.kill(os.getpid(), signal.SIGKILL)
        if rate == DAWDLES:
            time.sleep(0.1)
        self._learnt += rate * self.learner.settings["iterations"]

    def reset(self):
        self._learnt = 0.0

    def warm_up(self):
        pass

    def close(self):
        pass

    def _translation(self, source):
        if self._learnt and self.learner.settings["learning_rate"] == RAMBLES:
            return "zzz"
        trained = _TRAINED.get(source, source)
        return trained.replace(" el ", " su ") if self._learnt >= 1 else trained
