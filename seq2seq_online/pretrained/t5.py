"""T5, T5 v1.1 and Flan-T5, as the hub has them."""

import re

import numpy as np

from seq2seq_online.config.settings import TransformerSettings
from seq2seq_online.errors import ModelError
from seq2seq_online.formats.units import Languages
from seq2seq_online.pretrained.checkpoint import Checkpoint, NativeVocabulary
from seq2seq_online.pretrained.configuration import Configuration
from seq2seq_online.pretrained.languages import closest, lacking
from seq2seq_online.pretrained.sources import HUB_CONFIG, ModelFiles
from seq2seq_online.pretrained.vocabularies import read_sentencepiece
from seq2seq_online.pretrained.weights import Weights, open_hub_weights, side_by_side

# Each is an activation, and whether it is a gate.
_FEED_FORWARD = {
    "relu": ("relu", False),
    "gelu": ("gelu", False),
    "gated-relu": ("relu", True),
    "gated-gelu": ("gelu_tanh", True),
    "gated-silu": ("swish", True),
}
_TRANSLATION_TASK = re.compile(r"translation_([\w-]+?)_to_([\w-]+)")


def read(files: ModelFiles, languages: Languages) -> Checkpoint:
    config = Configuration(files, HUB_CONFIG, files.mapping(HUB_CONFIG))
    prefix = _prefix(files, config, languages)
    activation, gated = config.choose("feed_forward_proj", _FEED_FORWARD, "relu")
    width, rows = config.count("d_model"), config.count("vocab_size")
    cutter = read_sentencepiece(files, "spiece.model")
    if len(cutter) > rows:
        raise files.damaged("spiece.model", f"it has {len(cutter)} pieces for {rows} rows")
    start = config.row("decoder_start_token_id", rows, 0)
    end = config.row("eos_token_id", rows, 1)
    shape = {
        "encoder_layers": config.count("num_layers"),
        "decoder_layers": config.count("num_decoder_layers", config.count("num_layers")),
        "heads": config.count("num_heads"),
        "head_width": config.count("d_kv"),
        "feed_forward": config.count("d_ff"),
        "relative_buckets": config.count("relative_attention_num_buckets", 32),
        "relative_reach": config.count("relative_attention_max_distance", 128),
    }

    with open_hub_weights(files) as weights:
        shared = weights.first_of("shared.weight", "encoder.embed_tokens.weight")
        table = output_table = weights.take(shared, rows, width)
        # transformers 5 calls every T5 tied, and goes by the file for whether it is.
        tied = config.get("tie_word_embeddings", True)
        if not tied or "lm_head.weight" in weights.names:
            head = weights.take("lm_head.weight", rows, width)
            output_table = table if np.array_equal(head, table) else head
        settings = config.settings(
            embedding=width,
            tied_embeddings=output_table is table,
            activation=activation,
            gated=gated,
            pre_norm=True,
            rms_norm=True,
            norm_epsilon=config.get("layer_norm_epsilon", 1e-6),
            biases=False,
            scaled=False,
            positions="relative",
            **shape,
        )
        blocks = _blocks(weights, settings)
    if config.get("scale_decoder_outputs", tied):
        blocks["decoder_norm/gain"] = blocks["decoder_norm/gain"] * np.float32(width**-0.5)

    pieces = [
        "" if cutter.is_control(row) or cutter.is_unknown(row) else cutter.id_to_piece(row)
        for row in range(len(cutter))
    ]
    pieces += [""] * (rows - len(pieces))
    vocabulary = NativeVocabulary(cutter.serialized_model_proto(), pieces, end, cutter.unk_id())
    return Checkpoint(
        settings=settings,
        source=vocabulary,
        target=vocabulary,
        source_table=table,
        target_table=table,
        output_table=output_table,
        output_bias=np.zeros(rows, np.float32),
        start=table[start].copy(),
        blocks=blocks,
        prompt=cutter.encode(prefix),
        origin={},
    )


def _prefix(files: ModelFiles, config: Configuration, languages: Languages) -> str:
    """The words that ask T5 for this pair."""
    tasks = config.get("task_specific_params")
    prefixes = {
        (pair[1], pair[2]): task["prefix"]
        for name, task in (tasks.items() if isinstance(tasks, dict) else ())
        if (pair := _TRANSLATION_TASK.fullmatch(name))
        and isinstance(task, dict)
        and isinstance(task.get("prefix"), str)
    }
    if not prefixes:
        raise ModelError(
            f"{files.label}: names no translation task. If it was trained for one, give its prefix "
            f"in {HUB_CONFIG}, as task_specific_params.translation_{'_to_'.join(languages)}.prefix."
        )
    source = closest((source for source, _ in prefixes), languages[0])
    target = closest((target for other, target in prefixes if other == source), languages[1])
    if source is None or target is None:
        raise lacking(files.label, ", ".join(map(" into ".join, prefixes)), languages)
    return prefixes[source, target]


def _blocks(weights: Weights, settings: TransformerSettings) -> dict[str, np.ndarray]:
    width, wide = settings.embedding, settings.feed_forward
    attended = settings.heads * settings.head_width
    blocks = {}

    def add(name: str, layer: str, parts: list[str], inputs: int, outputs: int) -> None:
        kernels = (weights.take(f"{layer}.{part}.weight", outputs, inputs).T for part in parts)
        blocks[f"{name}/kernel"] = side_by_side(*kernels)

    for stack, depth in ("encoder", settings.encoder_layers), ("decoder", settings.decoder_layers):
        weights.refuse_any(f"{stack}.block.{depth}.")
        kinds = ["self", "wide"] if stack == "encoder" else ["self", "cross", "wide"]
        for index in range(depth):
            ours = f"{stack}_{index}"
            theirs = {kind: f"{stack}.block.{index}.layer.{n}" for n, kind in enumerate(kinds)}
            for kind, layer in theirs.items():
                gain = weights.take(f"{layer}.layer_norm.weight", width)
                blocks[f"{ours}_{kind}_norm/gain"] = gain
            layer = f"{theirs['self']}.SelfAttention"
            add(f"{ours}_self_in", layer, ["q", "k", "v"], width, attended)
            add(f"{ours}_self_out", layer, ["o"], attended, width)
            if stack == "decoder":
                layer = f"{theirs['cross']}.EncDecAttention"
                add(f"{ours}_cross_query", layer, ["q"], width, attended)
                add(f"{ours}_cross_source", layer, ["k", "v"], width, attended)
                add(f"{ours}_cross_out", layer, ["o"], attended, width)
            layer = f"{theirs['wide']}.DenseReluDense"
            add(
                f"{ours}_wide_in",
                layer,
                ["wi_0", "wi_1"] if settings.gated else ["wi"],
                width,
                wide,
            )
            add(f"{ours}_wide_out", layer, ["wo"], wide, width)
        blocks[f"{stack}_norm/gain"] = weights.take(f"{stack}.final_layer_norm.weight", width)
        blocks[f"{stack}_distances/table"] = weights.take(
            f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight",
            settings.relative_buckets,
            settings.heads,
        )
    return blocks
