"""The architectures, behind the one interface of `Seq2Seq`."""

from collections.abc import Callable

from seq2seq_online.config.settings import ModelSettings
from seq2seq_online.models.base import Seq2Seq
from seq2seq_online.models.recurrent.attention import AttentionModel
from seq2seq_online.models.recurrent.lstm import LstmModel

MODELS: dict[str, Callable[..., Seq2Seq]] = {"attention": AttentionModel, "lstm": LstmModel}


def build_model(settings: ModelSettings, source_size: int, target_size: int) -> Seq2Seq:
    """A model with fresh weights, for vocabularies of these sizes."""
    return MODELS[settings.architecture](settings, source_size, target_size)
