"""Translates and learns with TensorFlow and tensorflow-text alone.

Usage: python python_host.py MODEL/VERSION SOURCE POST_EDIT
Prints a line of JSON before the update, and one after it.
"""

import json
import sys

import tensorflow as tf
import tensorflow_text  # noqa: F401  (registers the tokenizer's operations)


def main(folder: str, source: str, post_edit: str) -> None:
    model = tf.saved_model.load(folder)  # keep this alive: it owns the weights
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
    report()


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
