"""Trains under a strategy of the script's own, then scores and exports the best weights.

    python examples/train_with_strategy.py --train=memory.tmx --dev=dev.tsv --languages=en,es \
        --run_dir=runs/manuals --export_dir=models/manuals

Run again, it resumes.
"""

import keras
import tensorflow as tf
from absl import app, flags

import seq2seq_online

CONFIG = flags.DEFINE_string("config", "attention_small", "a shipped recipe, or a YAML file")
TRAIN = flags.DEFINE_multi_string("train", None, "a corpus; may be repeated", required=True)
DEV = flags.DEFINE_string("dev", None, "the corpus to score", required=True)
LANGUAGES = flags.DEFINE_list("languages", None, "source and target, as in en,es", required=True)
RUN_DIR = flags.DEFINE_string("run_dir", None, "where checkpoints go", required=True)
EXPORT_DIR = flags.DEFINE_string("export_dir", None, "where the SavedModel goes, if anywhere")
DEVICES = flags.DEFINE_list("devices", None, "such as GPU:0,GPU:1; by default, every GPU")


def main(_: list[str]) -> None:
    # Any strategy will do. This one sums the gradients on one device, and so needs no NCCL.
    strategy = tf.distribute.MirroredStrategy(DEVICES.value, tf.distribute.ReductionToOneDevice())
    report = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda epoch, logs: print(f"pass {epoch + 1}: dev BLEU {logs['val_bleu']:.1f}")
    )
    seq2seq_online.train(
        CONFIG.value,
        TRAIN.value,
        dev=DEV.value,
        languages=LANGUAGES.value,
        run_dir=RUN_DIR.value,
        strategy=strategy,
        callbacks=[report],
    )

    model = seq2seq_online.load_model(RUN_DIR.value, best=True)
    figures = seq2seq_online.evaluate(model, DEV.value)
    print(f"best: BLEU {figures['bleu']:.1f}, chrF {figures['chrf']:.1f}, TER {figures['ter']:.1f}")
    if EXPORT_DIR.value:
        print(seq2seq_online.export(model, EXPORT_DIR.value))


if __name__ == "__main__":
    app.run(main)
