"""The scores of each finished pass, from which the best pass and the early stop follow.

They are written before their pass's checkpoint, and those beyond the newest checkpoint are
dropped on resuming. So a resumed run counts as an unbroken one does.
"""

import json
import math
from pathlib import Path

from seq2seq_online.errors import ModelError
from seq2seq_online.files import write_atomically

Scores = dict[str, float]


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

    def has_stalled(self, patience: int) -> bool:
        """Whether the last `patience` passes set a record neither in dev BLEU nor in dev loss."""
        scored = self._scored()
        if not patience or not scored:
            return False
        records = max(scored, key=lambda s: s["dev_bleu"]), min(scored, key=lambda s: s["dev_loss"])
        return scored[-1]["pass"] - max(record["pass"] for record in records) >= patience

    def _scored(self) -> list[Scores]:
        """Scores on an earlier dev set cannot be compared with those on the newest."""
        scored = [scores for scores in self.passes if "dev_bleu" in scores]
        return [scores for scores in scored if scores.get("dev_set") == scored[-1].get("dev_set")]
