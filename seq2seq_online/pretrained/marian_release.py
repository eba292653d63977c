"""OPUS-MT's own zip: the files that Marian itself decodes with."""

import re
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import yaml

from seq2seq_online.config.settings import TransformerSettings
from seq2seq_online.formats.units import Languages
from seq2seq_online.pretrained import card
from seq2seq_online.pretrained.checkpoint import Checkpoint
from seq2seq_online.pretrained.configuration import Configuration
from seq2seq_online.pretrained.languages import marian_prompt
from seq2seq_online.pretrained.sources import MARIAN_CONFIG, ModelFiles
from seq2seq_online.pretrained.vocabularies import (
    in_row_order,
    marian_vocabulary,
    read_sentencepiece,
)
from seq2seq_online.pretrained.weights import Weights, open_npz, side_by_side

_ACTIVATIONS = {"relu": "relu", "swish": "swish"}  # Marian's gelu is a rougher one than ours
_PLAIN_TRANSFORMER = {
    "type": "transformer",
    "right-left": False,
    "transformer-preprocess": "",
    "transformer-postprocess": "dan",
    "transformer-postprocess-emb": "d",
    "transformer-postprocess-top": "",
    "transformer-decoder-autoreg": "self-attention",
    "transformer-ffn-depth": 2,
    "transformer-decoder-ffn-depth": 0,
    "transformer-decoder-dim-ffn": 0,
    "transformer-no-projection": False,
    "transformer-tied-layers": [],
    "transformer-train-position-embeddings": False,
    "lemma-dim-emb": 0,
    "output-omit-bias": False,
    "ulr": False,
}
# `piece: id` on a line, or for a long piece `? piece` and then `: id`.
_ENTRY = re.compile(r"(?:\? (.+)\n|(.+)): (\d+)(?:\n|\Z)")


def read(files: ModelFiles, languages: Languages) -> Checkpoint:
    model, listings = _named_files(files)
    if "source.spm" not in files.names and any(name.endswith(".bpe") for name in files.names):
        raise files.unsupported("it is an older release, cut with Moses and BPE")
    source_ids, target_ids = (_ids(files, listing) for listing in listings)

    with open_npz(files, model) as weights:
        stored = weights.raw("special:model.yml").tobytes().rstrip(b"\0")
        config = Configuration(files, model, _yaml_mapping(files, model, stored))
        config.require(_PLAIN_TRANSFORMER)
        width = config.count("dim-emb")
        heads = config.heads("transformer-heads", width)
        one_table = bool(config.get("tied-embeddings-all") or config.get("tied-embeddings-src"))
        tied_output = bool(config.get("tied-embeddings-all") or config.get("tied-embeddings"))
        settings = config.settings(
            embedding=width,
            tied_embeddings=one_table and tied_output and source_ids == target_ids,
            encoder_layers=config.count("enc-depth"),
            decoder_layers=config.count("dec-depth"),
            heads=heads,
            head_width=width // heads,
            feed_forward=config.count("transformer-dim-ffn"),
            activation=config.choose("transformer-ffn-activation", _ACTIVATIONS, "swish"),
            norm_epsilon=1e-6,
            positions="marian_sines",
        )
        sizes = config.get("dim-vocabs")
        if not isinstance(sizes, list) or list(map(type, sizes)) != [int, int]:
            raise files.damaged(model, f"dim-vocabs should be two counts, and is {sizes!r}")
        source_rows, target_rows = sizes
        target_table = weights.take("Wemb" if one_table else "decoder_Wemb", target_rows, width)
        source_table = output_table = target_table
        if not one_table or source_rows != target_rows:
            source_table = weights.take("Wemb" if one_table else "encoder_Wemb", source_rows, width)
        if not tied_output and "decoder_ff_logit_out_W" in weights.names:  # an older layout
            output_table = weights.take("decoder_ff_logit_out_W", width, target_rows).T.copy()
        elif not tied_output:
            output_table = weights.take("decoder_ff_logit_out_Wt", target_rows, width)

        source_entries = in_row_order(files, listings[0], source_ids, source_rows)
        target_entries = in_row_order(files, listings[1], target_ids, target_rows)
        declared, mentioned = card.declared_languages(files), card.mentioned_languages(files)
        return Checkpoint(
            prompt=marian_prompt(files.label, languages, declared, mentioned, source_entries),
            settings=settings,
            source=marian_vocabulary(files, "source.spm", source_entries),
            target=marian_vocabulary(files, "target.spm", target_entries),
            source_table=source_table,
            target_table=target_table,
            output_table=output_table,
            output_bias=weights.take("decoder_ff_logit_out_b", 1, target_rows)[0],
            start=np.zeros(width, np.float32),
            blocks=_blocks(weights, settings),
            origin={},
        )


def _named_files(files: ModelFiles) -> tuple[str, list[str]]:
    """The weights and the two vocabularies. They are looked for beside decoder.yml, only."""
    decoder = _yaml_mapping(files, MARIAN_CONFIG, files.text(MARIAN_CONFIG))
    match decoder.get("models"), decoder.get("vocabs"):
        case [str(model)], [str(source), str(target)]:
            model, *listings = (PurePosixPath(path).name for path in (model, source, target))
            return model, listings
        case [_, _, *_], _:
            raise files.unsupported("it is an ensemble of several models")
    raise files.damaged(MARIAN_CONFIG, "it should name one of `models` and two `vocabs`")


def _yaml_mapping(files: ModelFiles, name: str, text: str | bytes) -> dict[str, Any]:
    with files.reading(name, yaml.YAMLError, ValueError, RecursionError):
        mapping = yaml.safe_load(text)
    if not isinstance(mapping, dict):
        raise files.damaged(name, "it holds no settings")
    return mapping


def _ids(files: ModelFiles, name: str) -> dict[str, int]:
    """A vocabulary in any of Marian's forms: YAML, a SentencePiece model, or a piece a line."""
    if name.endswith(".spm"):
        cutter = read_sentencepiece(files, name)
        return {cutter.id_to_piece(row): row for row in range(len(cutter))}
    text = files.text(name).replace("\r\n", "\n").rstrip("\n")
    if not name.endswith((".yml", ".yaml")):
        return {piece: row for row, piece in enumerate(text.split("\n"))}
    # PyYAML would take `on` and `1` for other types, and refuses characters that Marian writes.
    ids, place = {}, 0
    while place < len(text):
        entry = _ENTRY.match(text, place)
        if not entry:
            line = text.count("\n", 0, place) + 1
            raise files.damaged(name, f"line {line} is not a piece and its id")
        with files.reading(name, yaml.YAMLError, ValueError):
            ids[_unquoted(entry[1] or entry[2])] = int(entry[3])
        place = entry.end()
    return ids


def _unquoted(key: str) -> str:
    if key.startswith("'"):
        return key[1:-1].replace("''", "'")
    if not key.startswith('"'):
        return key
    escaped = re.sub(r"[^ -~]", lambda character: f"\\U{ord(character[0]):08x}", key)
    return yaml.load(escaped, yaml.BaseLoader)


def _blocks(weights: Weights, settings: TransformerSettings) -> dict[str, np.ndarray]:
    width, wide = settings.embedding, settings.feed_forward
    blocks = {}

    def dense(name: str, layer: str, parts: str, inputs: int = width, outputs: int = width) -> None:
        kernels = (weights.take(f"{layer}_W{part}", inputs, outputs) for part in parts)
        biases = (weights.take(f"{layer}_b{part}", 1, outputs)[0] for part in parts)
        blocks[f"{name}/kernel"] = side_by_side(*kernels)
        blocks[f"{name}/bias"] = side_by_side(*biases)

    def norm(name: str, layer: str) -> None:
        blocks[f"{name}/gain"] = weights.take(f"{layer}_ln_scale", 1, width)[0]
        blocks[f"{name}/bias"] = weights.take(f"{layer}_ln_bias", 1, width)[0]

    weights.refuse_any("Wpos")
    for stack, depth in ("encoder", settings.encoder_layers), ("decoder", settings.decoder_layers):
        weights.refuse_any(f"{stack}_l{depth + 1}_")
        for index in range(depth):
            ours, theirs = f"{stack}_{index}", f"{stack}_l{index + 1}"
            dense(f"{ours}_self_in", f"{theirs}_self", "qkv")
            dense(f"{ours}_self_out", f"{theirs}_self", "o")
            norm(f"{ours}_self_norm", f"{theirs}_self_Wo")
            if stack == "decoder":
                dense(f"{ours}_cross_query", f"{theirs}_context", "q")
                dense(f"{ours}_cross_source", f"{theirs}_context", "kv")
                dense(f"{ours}_cross_out", f"{theirs}_context", "o")
                norm(f"{ours}_cross_norm", f"{theirs}_context_Wo")
            dense(f"{ours}_wide_in", f"{theirs}_ffn", "1", outputs=wide)
            dense(f"{ours}_wide_out", f"{theirs}_ffn", "2", inputs=wide)
            norm(f"{ours}_wide_norm", f"{theirs}_ffn_ffn")
    return blocks
