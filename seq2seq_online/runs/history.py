"""A run's scores, from which the best weights and the early stop follow.

There is a line for each finished pass, and for each scoring of dev in between, where `pass` is
a fraction, or 0 for the start. They are written before their checkpoint, and those beyond the
newest checkpoint are dropped on resuming. So a resumed run counts as an unbroken one does.
"""

import json
import math
from pathlib import Path

from seq2seq_online.errors import ModelError
from seq2seq_online.files import write_atomically

Scores = dict[str, float]
WENT_BACK_TO = "went_back_to"


class History:
    def __init__(self, path: Path, step: float = math.inf) -> None:
        self._path = path
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        try:
            self.passes: list[Scores] = [s for s in map(json.loads, lines) if s["step"] <= step]
        except (ValueError, LookupError, TypeError) as error:
            raise ModelError(f"{path} is damaged. Restore it, or delete it.") from error

    def write(self) -> None:
        with write_atomically(self._path) as file:
            file.writelines(json.dumps(scores).encode() + b"\n" for scores in self.passes)

    def best(self) -> Scores | None:
        """By dev BLEU, and among equals by dev loss."""
        return max(self._scored(), key=lambda s: (s["dev_bleu"], -s["dev_loss"]), default=None)

    def at(self, step: float | None) -> Scores:
        return next((scores for scores in self.passes if scores["step"] == step), {})

    def note_going_back(self, step: int, passes: float, to_step: int | None) -> None:
        """The checkpoint of `step` will hold an earlier step's weights, or weights of no step."""
        if not self.at(step):
            self.passes.append({"pass": passes, "step": step})
        self.at(step)[WENT_BACK_TO] = -1 if to_step is None else to_step
        self.write()

    def has_stalled(self, patience: int, since: int = 0) -> bool:
        """Whether the last `patience` passes set a record neither in dev BLEU nor in dev loss.

        Passes up to the step `since` do not count.
        """
        scored = self._scored()
        if not patience or not scored:
            return False
        records = max(scored, key=lambda s: s["dev_bleu"]), min(scored, key=lambda s: s["dev_loss"])
        excused = (scores for scores in scored if scores["step"] <= since) if since else ()
        newest = max(scores["pass"] for scores in (*records, *excused))
        return math.floor(scored[-1]["pass"]) - newest >= patience

    def _scored(self) -> list[Scores]:
        """Scores on an earlier dev set cannot be compared with those on the newest."""
        scored = [scores for scores in self.passes if "dev_bleu" in scores]
        return [scores for scores in scored if scores.get("dev_set") == scored[-1].get("dev_set")]
