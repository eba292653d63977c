"""Puts a checkpoint's weights under this package's ids."""

from dataclasses import replace

import numpy as np

from seq2seq_online.config.settings import (
    Recipe,
    SpanSettings,
    TrainingSettings,
    VocabularySettings,
)
from seq2seq_online.importing.aligning_head import find_aligning_head
from seq2seq_online.importing.stand_ins import StandInTable
from seq2seq_online.keras_model import TranslationModel
from seq2seq_online.models.transformer.imported import RARELY
from seq2seq_online.pretrained.checkpoint import Checkpoint
from seq2seq_online.text.imported import SharedIds
from seq2seq_online.text.subwords import PAD, START

_NEVER = -1e4


def import_model(checkpoint: Checkpoint, languages: tuple[str, str]) -> TranslationModel:
    """Its recipe has the checkpoint's `model` and `vocabulary`, and default training settings."""
    ids = SharedIds(checkpoint.source, checkpoint.target)
    stand_ins = StandInTable(ids)
    vocabularies = ids.vocabularies(stand_ins.unspaced)
    weights = checkpoint.blocks | _tables(checkpoint, ids, stand_ins)
    weights["transformer/stand_ins"] = stand_ins.table
    prompt = [ids.ids[ids.source_names[row]] for row in checkpoint.prompt]
    weights["transformer/prompt"] = np.array(prompt, np.int64)
    settings = replace(checkpoint.settings, stand_ins=True, prompt_tokens=len(prompt))

    def built(layer: int, head: int) -> TranslationModel:
        recipe = Recipe(
            replace(settings, aligning_layer=layer, aligning_head=head),
            VocabularySettings(
                size=len(ids.names), target_size=ids.size, joint=False, unit="imported"
            ),
            TrainingSettings(passes=1),
            SpanSettings(synthetic=0.0),
        )
        model = TranslationModel(recipe, languages, vocabularies, {"pretrained": checkpoint.origin})
        for weight in model.network.weights:
            weight.assign(weights[weight.path])
        return model

    return built(*find_aligning_head(built(0, 0)))


def _tables(
    checkpoint: Checkpoint, ids: SharedIds, stand_ins: StandInTable
) -> dict[str, np.ndarray]:
    """The embeddings and the softmax. A token that the model lacks starts as its stand-in."""

    def rows(names: list[str], unknown: int) -> np.ndarray:
        """For each of our ids, the checkpoint's row."""
        own = {name: row for row, name in enumerate(names)}
        alike = (ids.names[stand_in] for stand_in in stand_ins.usual)
        pairs = zip(ids.names[: ids.size], alike, strict=True)
        return np.array([own.get(name, own.get(other, unknown)) for name, other in pairs])

    source_rows = rows(ids.source_names, checkpoint.source.unknown)
    target_rows = rows(ids.target_names, checkpoint.target.unknown)
    bias = checkpoint.output_bias[target_rows]
    bias[~np.isin(range(ids.size), [ids.ids[name] for name in ids.target_names])] += RARELY
    bias[[PAD, START]] = _NEVER
    target = checkpoint.target_table[target_rows]
    target[START] = checkpoint.start
    if checkpoint.settings.tied_embeddings:
        return {"target_embedding/table": target.T, "transformer/output_bias": bias}
    return {
        "source_embedding/table": checkpoint.source_table[source_rows],
        "target_embedding/table": target,
        "transformer/output": checkpoint.output_table[target_rows].T,
        "transformer/output_bias": bias,
    }
