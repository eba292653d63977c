"""MarianMT, which is OPUS-MT as the hub has it."""

import numpy as np

from seq2seq_online.config.settings import TransformerSettings
from seq2seq_online.formats.units import Languages
from seq2seq_online.pretrained import card
from seq2seq_online.pretrained.checkpoint import Checkpoint
from seq2seq_online.pretrained.configuration import Configuration
from seq2seq_online.pretrained.languages import marian_prompt
from seq2seq_online.pretrained.sources import HUB_CONFIG, ModelFiles
from seq2seq_online.pretrained.vocabularies import in_row_order, marian_vocabulary
from seq2seq_online.pretrained.weights import Weights, open_hub_weights, side_by_side

_ACTIVATIONS = {
    "relu": "relu",
    "swish": "swish",
    "silu": "swish",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
}
_TOKENIZER_CONFIG = "tokenizer_config.json"
_SHARED, _HEAD = "model.shared.weight", "lm_head.weight"
_ENCODER, _DECODER = "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"


def read(files: ModelFiles, languages: Languages) -> Checkpoint:
    config = Configuration(files, HUB_CONFIG, files.mapping(HUB_CONFIG))
    width, wide = config.count("d_model"), config.count("encoder_ffn_dim")
    heads = config.heads("encoder_attention_heads", width)
    config.require({"scale_embedding": True}, stated=True)
    config.require(
        {
            "decoder_attention_heads": heads,
            "decoder_ffn_dim": wide,
            "static_position_embeddings": True,
            "normalize_before": False,
            "normalize_embedding": False,
            "add_final_layer_norm": False,
        }
    )
    tokenizer = files.mapping(_TOKENIZER_CONFIG) if _TOKENIZER_CONFIG in files.names else {}
    shared = bool(config.get("share_encoder_decoder_embeddings", True))
    tied_output = bool(config.get("tie_word_embeddings", True))
    settings = config.settings(
        embedding=width,
        tied_embeddings=shared and tied_output and not tokenizer.get("separate_vocabs"),
        encoder_layers=config.count("encoder_layers"),
        decoder_layers=config.count("decoder_layers"),
        heads=heads,
        head_width=width // heads,
        feed_forward=wide,
        activation=config.choose("activation_function", _ACTIVATIONS, "gelu"),
        positions="sines",
    )

    source_rows = config.count("vocab_size")
    target_rows = source_rows if shared else config.count("decoder_vocab_size", source_rows)
    listing = "target_vocab.json" if tokenizer.get("separate_vocabs") else "vocab.json"
    source_entries = in_row_order(files, "vocab.json", files.mapping("vocab.json"), source_rows)
    target_entries = in_row_order(files, listing, files.mapping(listing), target_rows)
    start = config.row("decoder_start_token_id", target_rows, config.get("pad_token_id"))
    # Marian has no `<pad>`. The hub added it to stand for the zeros that the decoder reads first.
    source_kept = [row for row, entry in enumerate(source_entries) if entry != "<pad>"]
    target_kept = [row for row, entry in enumerate(target_entries) if entry != "<pad>"]
    source_entries = [source_entries[row] for row in source_kept]
    target_entries = [target_entries[row] for row in target_kept]

    sources, targets = card.declared_languages(files)
    sources += card.codes_in(tokenizer.get("source_lang"))
    targets += card.codes_in(tokenizer.get("target_lang"))
    mentioned = card.mentioned_languages(files)
    prompt = marian_prompt(files.label, languages, (sources, targets), mentioned, source_entries)
    source = marian_vocabulary(files, "source.spm", source_entries)
    target = marian_vocabulary(files, "target.spm", target_entries)

    with open_hub_weights(files) as weights:
        # The shared table comes first: its copies are broken in some of the tc-big files.
        names = (_SHARED, _DECODER, _ENCODER, _HEAD) if shared else (_DECODER, _HEAD)
        target_table = weights.take(weights.first_of(*names), target_rows, width)
        first_input = target_table[start].copy()
        source_table = output_table = target_table = target_table[target_kept]
        if not settings.tied_embeddings:
            name = weights.first_of(*names) if shared else _ENCODER
            source_table = weights.take(name, source_rows, width)[source_kept]
        if not tied_output:
            output_table = weights.take(_HEAD, target_rows, width)[target_kept]
        return Checkpoint(
            settings=settings,
            source=source,
            target=target,
            source_table=source_table,
            target_table=target_table,
            output_table=output_table,
            output_bias=weights.take("final_logits_bias", 1, target_rows)[0, target_kept],
            start=first_input,
            blocks=_blocks(weights, settings),
            prompt=prompt,
            origin={},
        )


def _blocks(weights: Weights, settings: TransformerSettings) -> dict[str, np.ndarray]:
    width, wide = settings.embedding, settings.feed_forward
    blocks = {}

    def dense(name: str, layers: list[str], inputs: int = width, outputs: int = width) -> None:
        kernels = (weights.take(f"{layer}.weight", outputs, inputs).T for layer in layers)
        biases = (weights.take(f"{layer}.bias", outputs) for layer in layers)
        blocks[f"{name}/kernel"] = side_by_side(*kernels)
        blocks[f"{name}/bias"] = side_by_side(*biases)

    def norm(name: str, layer: str) -> None:
        blocks[f"{name}/gain"] = weights.take(f"{layer}.weight", width)
        blocks[f"{name}/bias"] = weights.take(f"{layer}.bias", width)

    for stack, depth in ("encoder", settings.encoder_layers), ("decoder", settings.decoder_layers):
        weights.refuse_any(f"model.{stack}.layers.{depth}.")
        for index in range(depth):
            ours, theirs = f"{stack}_{index}", f"model.{stack}.layers.{index}"
            dense(f"{ours}_self_in", [f"{theirs}.self_attn.{part}_proj" for part in "qkv"])
            dense(f"{ours}_self_out", [f"{theirs}.self_attn.out_proj"])
            norm(f"{ours}_self_norm", f"{theirs}.self_attn_layer_norm")
            if stack == "decoder":
                cross = f"{theirs}.encoder_attn"
                dense(f"{ours}_cross_query", [f"{cross}.q_proj"])
                dense(f"{ours}_cross_source", [f"{cross}.k_proj", f"{cross}.v_proj"])
                dense(f"{ours}_cross_out", [f"{cross}.out_proj"])
                norm(f"{ours}_cross_norm", f"{cross}_layer_norm")
            dense(f"{ours}_wide_in", [f"{theirs}.fc1"], outputs=wide)
            dense(f"{ours}_wide_out", [f"{theirs}.fc2"], inputs=wide)
            norm(f"{ours}_wide_norm", f"{theirs}.final_layer_norm")
    return blocks
