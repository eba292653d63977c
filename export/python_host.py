"""Translates and learns with TensorFlow and tensorflow-text alone.

Usage: python python_host.py MODEL/VERSION SOURCE POST_EDIT [STATE]
Prints a line of JSON before the update, and one after it. With the folder STATE, it starts from
what it learnt before, and keeps this update there. README.md describes that folder.
"""

import fcntl
import json
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401  (registers the tokenizer's operations)


class StateError(Exception):
    """The state was refused, or could not be saved. The model is as it was."""


class KeptState:
    """What a loaded export has learnt, in a folder that one host at a time may open.

    Opening it restores the last save, if there is one. Let no update run during that, or `save`.
    """

    def __init__(self, model: Any, folder: str | Path) -> None:
        parts = tf.train.TrackableView.children(model)
        parts.pop("base", None)  # a pretrained model's frozen weights, which no update changes
        self._variables, self._folder = tf.train.Checkpoint(**parts), Path(folder).absolute()
        metadata = model.signatures["status"](ping=tf.constant([0]))["metadata"][0]
        self._label = f"host state 1\nexport {json.loads(metadata.numpy())['export_id']}\n"
        if set("*?[") & set(str(self._folder)):
            raise StateError(f"{self._folder}: TensorFlow cannot read a path with *, ? or [.")
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        _sync(self._folder.parent)
        self._descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            self._lock()
            self._restore()
        except BaseException:
            self.close()
            raise

    def save(self) -> None:
        """Once it returns, the state is on disk. If it is interrupted, the last one stands."""
        earlier, draft = self._saves(), self._folder / ".draft"
        try:
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(0o700)
            self._variables.write(str(draft / "variables"))
            (draft / "label").write_text(self._label)
            for file in draft.iterdir():
                file.chmod(0o600)  # the memory holds users' text
                _sync(file)
            _sync(draft)
            draft.rename(self._folder / f"saved-{max(earlier, default=0) + 1}")
            _sync(self._folder)
        except (OSError, tf.errors.OpError) as error:
            shutil.rmtree(draft, ignore_errors=True)
            raise StateError(f"{self._folder} cannot be written: {error}") from error
        for saved in earlier.values():
            shutil.rmtree(saved, ignore_errors=True)

    def close(self) -> None:
        """Lets another host open the folder, as the end of this process does. It does not save."""
        os.close(self._descriptor)

    def _lock(self) -> None:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StateError(f"{self._folder} is in use by another host.") from None

    def _restore(self) -> None:
        if not (saves := self._saves()):
            if any(path.name != "lost+found" for path in self._folder.glob("[!.]*")):
                raise StateError(f"{self._folder} holds other files. Give an empty folder.")
            return
        saved = saves[max(saves)]
        try:
            if (saved / "label").read_text() != self._label:
                raise StateError(f"{saved} belongs to another export. Give a new folder.")
            # TensorFlow reads every tensor, and checks its checksum, before it assigns any.
            restored = self._variables.read(str(saved / "variables"))
            restored.expect_partial().assert_existing_objects_matched()
        except StateError:
            raise
        except Exception as error:  # a damaged file surfaces as almost any type
            raise StateError(f"{saved} is damaged. Restore it from a backup.") from error

    def _saves(self) -> dict[int, Path]:
        named = (re.fullmatch(r"saved-([0-9]{1,18})", path.name) for path in self._folder.iterdir())
        return {int(name[1]): self._folder / name[0] for name in named if name}


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def main(folder: str, source: str, post_edit: str, state_folder: str | None = None) -> None:
    model = tf.saved_model.load(folder)  # keep this alive: it owns the weights
    kept = None if state_folder is None else KeptState(model, state_folder)
    signatures = model.signatures
    for name in {"warm_up", "warm_up_learning"} & signatures.keys():  # an --xla export has these
        signatures[name](ping=tf.constant([0]))
    pair = {"source": tf.constant([source]), "target": tf.constant([post_edit])}

    def report() -> tf.Tensor:
        status = signatures["status"](ping=tf.constant([0]))
        translation = signatures["serving_default"](source=pair["source"])["translation"]
        line = {
            "step": int(status["step"][0]),
            "translation": translation[0].numpy().decode(),
            "log_prob_of_post_edit": float(signatures["score"](**pair)["log_prob"][0]),
        }
        print(json.dumps(line, ensure_ascii=False))
        return status["state"]

    state = report()
    signatures["update"](**pair, expected_state=state)  # with the state, a retry is safe
    if kept:
        kept.save()
    report()


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except (StateError, OSError) as error:
        sys.exit(str(error))
