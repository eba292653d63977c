"""The architectures, behind the one interface of `Seq2Seq`."""

import dataclasses
from collections.abc import Callable

import keras

from seq2seq_online.config.settings import (
    ARCHITECTURES,
    LstmSettings,
    ModelSettings,
    TransformerSettings,
)
from seq2seq_online.models.base import Seq2Seq
from seq2seq_online.models.recurrent.attention import AttentionModel
from seq2seq_online.models.recurrent.lstm import LstmModel
from seq2seq_online.models.transformer.imported import ImportedTransformer
from seq2seq_online.models.transformer.model import Transformer


def _transformer(settings: TransformerSettings, *sizes: int) -> Seq2Seq:
    return (ImportedTransformer if settings.stand_ins else Transformer)(settings, *sizes)


MODELS: dict[str, Callable[..., Seq2Seq]] = {
    "attention": AttentionModel,
    "lstm": LstmModel,
    "transformer": _transformer,
}


def register_architecture(
    name: str, settings: type[ModelSettings], model: Callable[..., Seq2Seq]
) -> None:
    """Lets a recipe name `model`, which is given its settings and the vocabularies' sizes."""
    ARCHITECTURES[name], MODELS[name] = settings, model


def build_network(settings: ModelSettings, source_size: int, target_size: int) -> Seq2Seq:
    """A network with fresh weights, for vocabularies of these sizes.

    Its layers are float32 under any Keras policy: `products_in` is its mixed precision.
    """
    policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy("float32")
    try:
        return MODELS[settings.architecture](settings, source_size, target_size)
    finally:
        keras.config.set_dtype_policy(policy)


def on_one_device(settings: ModelSettings) -> ModelSettings:
    """For a network that will be exported, which must not name the trainer's devices."""
    if isinstance(settings, LstmSettings):
        return dataclasses.replace(settings, model_parallel=False)
    return settings
