"""Tiny English-Spanish checkpoints with random weights, in the layouts of the real ones.

`write_t5`, `write_marian` and `write_opus_zip` each take a folder and return what to give as
`--pretrained`. Their keyword arguments override the model's own configuration. Like the real
vocabularies, these lack many characters: `ß`, `Ç`, `~`, `{` and `→`, for instance.
"""

import io
import json
import string
import zipfile
from functools import cache

import numpy as np
import safetensors.numpy
import sentencepiece
import yaml

from tests import toy

LANGUAGES = ("en", "es")
T5_PREFIX = "translate English to Spanish: "
WIDTH, HEADS, WIDE = 16, 2, 24
ENCODER_LAYERS, DECODER_LAYERS = 2, 3


@cache
def cutter(side, normalization="nmt_nfkc"):
    """A unigram SentencePiece model for the `source`, the `target`, or `both` as T5 has it."""
    columns = {"source": [0], "target": [1], "both": [0, 1]}[side]
    lines = [pair[column] for pair in toy.pairs() for column in columns]
    characters = string.ascii_letters + string.digits + "[]()<>/=.,:;!?%&'\"-"
    lines += [" ".join(characters), characters, "X1 X2 X3 [X] (Y) 10 2024"] * 3
    ids = {}
    if side == "both":
        lines += [T5_PREFIX] * 20
        ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=160,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name=normalization,
        num_threads=1,
        minloglevel=2,
        **ids,
    )
    return model.getvalue()


def pieces_of(model):
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    return [processor.id_to_piece(row) for row in range(len(processor))]


class _Tensors(dict):
    def __init__(self, seed):
        self._random = np.random.RandomState(seed)  # NumPy promises never to change its numbers

    def draw(self, name, *shape, mean=0.0, spread=0.25):
        self[name] = self._random.normal(mean, spread, shape).astype(np.float32)


def write_t5(folder, *, seed=0, cutter=cutter, **config):
    """For v1.1 and Flan, give `feed_forward_proj="gated-gelu", tie_word_embeddings=False`."""
    model, head_width = cutter("both"), 6  # as in t5-11b, heads times their width is not WIDTH
    rows = len(pieces_of(model)) + 8  # sentinels
    config = {
        "model_type": "t5",
        "architectures": ["T5ForConditionalGeneration"],
        "vocab_size": rows,
        "d_model": WIDTH,
        "d_kv": head_width,
        "d_ff": WIDE,
        "num_heads": HEADS,
        "num_layers": ENCODER_LAYERS,
        "num_decoder_layers": DECODER_LAYERS,
        "relative_attention_num_buckets": 8,
        "relative_attention_max_distance": 20,
        "layer_norm_epsilon": 1e-6,
        "decoder_start_token_id": 0,
        "pad_token_id": 0,
        "eos_token_id": 1,
        "task_specific_params": {"translation_en_to_es": {"prefix": T5_PREFIX}},
    } | config
    gated = config.get("feed_forward_proj", "").startswith("gated")
    tensors = _Tensors(seed)
    tensors.draw("shared.weight", rows, WIDTH, spread=1.0)
    if not config.get("tie_word_embeddings", True):
        tensors.draw("lm_head.weight", rows, WIDTH)
    for stack, depth in ("encoder", ENCODER_LAYERS), ("decoder", DECODER_LAYERS):
        kinds = ["SelfAttention", *["EncDecAttention"] * (stack == "decoder"), "DenseReluDense"]
        for index in range(depth):
            for number, kind in enumerate(kinds):
                layer = f"{stack}.block.{index}.layer.{number}"
                tensors.draw(f"{layer}.layer_norm.weight", WIDTH, mean=1.0)
                if kind == "DenseReluDense":
                    inner, parts, last = WIDE, ["wi_0", "wi_1"] if gated else ["wi"], "wo"
                else:
                    inner, parts, last = HEADS * head_width, "qkv", "o"
                for part in parts:
                    tensors.draw(f"{layer}.{kind}.{part}.weight", inner, WIDTH)
                tensors.draw(f"{layer}.{kind}.{last}.weight", WIDTH, inner)
        tensors.draw(f"{stack}.final_layer_norm.weight", WIDTH, mean=1.0)
        table = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        tensors.draw(table, 8, HEADS, spread=1.0)
    card = "---\nlanguage:\n- en\n- es\nlicense: apache-2.0\n---\n"
    weights = safetensors.numpy.save(dict(tensors), {"format": "pt"})
    files = {"config.json": config, "spiece.model": model, "model.safetensors": weights}
    return write_files(folder, files | {"README.md": card})


def marian_entries(models, tags=(), seed=0):
    """As in real ones, the ids are not SentencePiece's, `</s>` is not 0, and `Q` is left out."""
    pieces = {piece for model in models for piece in pieces_of(model)} - {"<s>", "Q"}
    entries = sorted(pieces) + [f">>{tag}<<" for tag in tags]
    return [entries[index] for index in np.random.RandomState(seed).permutation(len(entries))]


def write_marian(
    folder, *, seed=0, cutter=cutter, tags=(), separate_vocabs=False, tokenizer=None, **config
):
    """MarianMT as the hub has it. With `tags`, such as `["spa", "fra"]`, it has several targets."""
    models = cutter("source"), cutter("target")
    source = [*marian_entries(models, tags), "<pad>"]
    target = [*marian_entries(models[1:], seed=1), "<pad>"] if separate_vocabs else source
    config = {
        "model_type": "marian",
        "architectures": ["MarianMTModel"],
        "activation_function": "swish",
        "vocab_size": len(source),
        "decoder_vocab_size": len(target),
        "share_encoder_decoder_embeddings": not separate_vocabs,
        "d_model": WIDTH,
        "encoder_layers": ENCODER_LAYERS,
        "decoder_layers": DECODER_LAYERS,
        "encoder_attention_heads": HEADS,
        "decoder_attention_heads": HEADS,
        "encoder_ffn_dim": WIDE,
        "decoder_ffn_dim": WIDE,
        "max_position_embeddings": 512,
        "scale_embedding": True,
        "decoder_start_token_id": len(target) - 1,
        "pad_token_id": len(target) - 1,
        "eos_token_id": target.index("</s>"),
    } | config
    tensors = _Tensors(seed)
    if separate_vocabs:
        tensors.draw("model.encoder.embed_tokens.weight", len(source), WIDTH)
        tensors.draw("model.decoder.embed_tokens.weight", len(target), WIDTH)
    else:
        tensors.draw("model.shared.weight", len(source), WIDTH)
    tensors.draw("final_logits_bias", 1, len(target))

    def draw_layer(name, *shape, mean=0.0):
        tensors.draw(f"{name}.weight", *shape, mean=mean)
        tensors.draw(f"{name}.bias", shape[0])

    for stack, depth in ("encoder", ENCODER_LAYERS), ("decoder", DECODER_LAYERS):
        for index in range(depth):
            layer = f"model.{stack}.layers.{index}"
            for kind in ["self_attn", *["encoder_attn"] * (stack == "decoder")]:
                for part in "q", "k", "v", "out":
                    draw_layer(f"{layer}.{kind}.{part}_proj", WIDTH, WIDTH)
                draw_layer(f"{layer}.{kind}_layer_norm", WIDTH, mean=1.0)
            draw_layer(f"{layer}.fc1", WIDE, WIDTH)
            draw_layer(f"{layer}.fc2", WIDTH, WIDE)
            draw_layer(f"{layer}.final_layer_norm", WIDTH, mean=1.0)
    if tokenizer is None:
        tokenizer = {"source_lang": "en", "target_lang": "roa" if tags else "es"}
    files = {
        "config.json": config,
        "tokenizer_config.json": tokenizer | {"separate_vocabs": separate_vocabs},
        "vocab.json": {entry: row for row, entry in enumerate(source)},
        "source.spm": models[0],
        "target.spm": models[1],
        "model.safetensors": safetensors.numpy.save(dict(tensors), {"format": "pt"}),
        "README.md": "---\ntags:\n- translation\nlicense: cc-by-4.0\n---\n",
    }
    if separate_vocabs:
        files["target_vocab.json"] = {entry: row for row, entry in enumerate(target)}
    return write_files(folder, files)


def write_opus_zip(folder, **options):
    """OPUS-MT's own zip. The options are those of `opus_files`."""
    return write_zip(folder / "opus-en-es.zip", opus_files(**options))


def opus_files(*, seed=0, cutter=cutter, tags=(), **config):
    """The contents of a zip. Marian's settings are given with underscores for their hyphens."""
    models = cutter("source"), cutter("target")
    entries = marian_entries(models, tags)
    config = {
        "type": "transformer",
        "dim-emb": WIDTH,
        "dim-vocabs": [len(entries)] * 2,
        "enc-depth": ENCODER_LAYERS,
        "dec-depth": DECODER_LAYERS,
        "tied-embeddings": False,
        "tied-embeddings-src": False,
        "tied-embeddings-all": True,
        "transformer-heads": HEADS,
        "transformer-dim-ffn": WIDE,
        "transformer-ffn-depth": 2,
        "transformer-ffn-activation": "swish",
        "transformer-decoder-autoreg": "self-attention",
        "transformer-preprocess": "",
        "transformer-postprocess": "dan",
        "transformer-postprocess-emb": "d",
    } | {key.replace("_", "-"): value for key, value in config.items()}
    tensors = _Tensors(seed)
    untied = ["encoder_Wemb", "decoder_Wemb", "decoder_ff_logit_out_Wt"]
    for name in ["Wemb"] if config["tied-embeddings-all"] else untied:
        tensors.draw(name, len(entries), WIDTH)
    tensors.draw("decoder_ff_logit_out_b", 1, len(entries))
    attention = dict.fromkeys("qkvo", (WIDTH, WIDTH))
    for stack, depth in ("encoder", ENCODER_LAYERS), ("decoder", DECODER_LAYERS):
        for number in range(1, depth + 1):
            for kind in ["self", *["context"] * (stack == "decoder"), "ffn"]:
                layer = f"{stack}_l{number}_{kind}"
                shapes = {"1": (WIDTH, WIDE), "2": (WIDE, WIDTH)} if kind == "ffn" else attention
                for part, shape in shapes.items():
                    tensors.draw(f"{layer}_W{part}", *shape)
                    tensors.draw(f"{layer}_b{part}", 1, shape[1])
                norm = f"{layer}_{'ffn' if kind == 'ffn' else 'Wo'}_ln"
                tensors.draw(f"{norm}_scale", 1, WIDTH, mean=1.0)
                tensors.draw(f"{norm}_bias", 1, WIDTH)
    tensors["special:model.yml"] = np.frombuffer(yaml.safe_dump(config).encode() + b"\0", np.int8)
    npz = io.BytesIO()
    np.savez(npz, **tensors)
    return release_files(npz.getvalue(), models, entries, " ".join(tags) or "spa")


def release_files(npz, models, entries, targets="spa"):
    """Marian's weights, with the files that OPUS-MT puts round them."""
    vocabulary = {entry: row for row, entry in enumerate(entries)}
    decoder = {"relative-paths": True, "models": ["opus.npz"], "vocabs": ["opus.vocab.yml"] * 2}
    return {
        "decoder.yml": yaml.safe_dump(decoder),
        "opus.npz": npz,
        "opus.vocab.yml": yaml.safe_dump(vocabulary, allow_unicode=True, sort_keys=False),
        "source.spm": models[0],
        "target.spm": models[1],
        "README.md": f"* source language(s): eng\n* target language(s): {targets}\n",
        "LICENSE": "Attribution 4.0 International\n",
    }


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        text = json.dumps(content) if isinstance(content, dict) else content
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def write_zip(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return path


WRITERS = {"t5": write_t5, "marian": write_marian, "opus_zip": write_opus_zip}
