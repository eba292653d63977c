"""Lets `keras.models.load_model` find our model, without this package importing Keras."""

from typing import Any

import wrapt

_NAME = "seq2seq_online>TranslationModel"


class _NotYetImported:
    """Holds the model's place among Keras's classes, until its own module takes it."""

    @staticmethod
    def from_config(config: dict[str, Any]) -> Any:
        from seq2seq_online.startup import start_tensorflow

        start_tensorflow()
        from seq2seq_online.keras_model import TranslationModel

        return TranslationModel.from_config(config)


def register_with_keras() -> None:
    """Now, if Keras has been imported, and otherwise as soon as it is."""
    wrapt.register_post_import_hook(
        lambda keras: keras.saving.get_custom_objects().setdefault(_NAME, _NotYetImported), "keras"
    )
