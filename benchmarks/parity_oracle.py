"""Runs transformers or Marian for parity.py, in a virtualenv that has one of them.

    python parity_oracle.py FUNCTION

Standard input is a JSON list with the arguments of each call, and the last line of standard output
lists the results. Nothing of this project is imported.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

Pairs = list[list[str]]


def transformers_pieces(model: str, pairs: Pairs) -> list[list[list[str]]]:
    """Each pair's source and target as pieces, without the end mark."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    source_pieces = {row: piece for piece, row in tokenizer.get_vocab().items()}
    cut = []
    for source, target in pairs:
        ids = tokenizer(source, text_target=target)
        sources = [source_pieces[row] for row in ids["input_ids"][:-1]]
        cut.append([sources, tokenizer.convert_ids_to_tokens(ids["labels"][:-1])])
    return cut


def transformers_scores(model: str, pairs: Pairs, languages: list[str], tag: str = "") -> list:
    """The log-probability of each token of each target, and of its end mark."""
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    network = AutoModelForSeq2SeqLM.from_pretrained(model, dtype=torch.float32).eval()
    config, prefix = network.config, tag
    if config.model_type == "t5":
        prefix = config.task_specific_params["translation_{}_to_{}".format(*languages)]["prefix"]
    scores = []
    for source, target in pairs:
        batch = tokenizer(prefix + source, text_target=target, return_tensors="pt")
        batch["labels"][0, -1] = config.eos_token_id  # the tokenizer gives the source vocabulary's
        with torch.no_grad():
            logits = network(**batch).logits[0]
        if config.model_type == "marian":  # as transformers' own search does, and Marian has no pad
            logits[:, config.pad_token_id] = -torch.inf
        scores.append(logits.log_softmax(-1).gather(1, batch["labels"].T)[:, 0].tolist())
    return scores


def random_marian(model: str, folder: str, layers: int | None) -> dict[str, str]:
    """Gives a model's configuration and tokenizer random weights, in each kind of file."""
    import torch
    from transformers import AutoTokenizer, MarianConfig, MarianMTModel

    config = MarianConfig.from_pretrained(model)
    if layers:
        config.encoder_layers = config.decoder_layers = layers
    torch.manual_seed(0)
    network = MarianMTModel(config)
    with torch.no_grad():
        for name, weight in [*network.named_parameters(), ("bias", network.final_logits_bias)]:
            if weight.ndim == 1 or name == "bias":  # or every bias is 0, and every gain 1
                weight += 0.2 * torch.randn_like(weight)
            elif "embed_positions" not in name:
                weight.normal_(0, 1.5 * weight.shape[1] ** -0.5)
    kinds = {
        "safetensors, float32": (torch.float32, None),
        "old .bin, float32": (torch.float32, False),
        "zipped .bin, float16": (torch.float16, True),
        "safetensors, bfloat16": (torch.bfloat16, None),
    }
    folders = {}
    for kind, (dtype, zipped) in kinds.items():
        path = Path(folder, re.sub(r"\W+", "_", kind))
        AutoTokenizer.from_pretrained(model).save_pretrained(path)
        network.to(dtype).save_pretrained(path)
        if zipped is not None:
            (path / "model.safetensors").unlink()
            # Sines rounded to float16 are no longer the formula's, so they are left to be computed.
            state = {k: v for k, v in network.state_dict().items() if "embed_positions" not in k}
            torch.save(state, path / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
        folders[kind] = str(path)
    return folders


def torch_files(folder: str) -> None:
    """Small files in both of PyTorch's formats, with each kind of view that a tensor can be."""
    import torch

    table = torch.arange(12.0).reshape(3, 4)
    state = torch.nn.Linear(1, 1).state_dict()  # for its `_metadata`
    state.clear()
    state.update(
        table=table,
        tied=table,
        transposed=table.T,
        corner=table[1:, 2:],
        half=(table / 4).half(),
        brain=(table / 4).bfloat16(),
        parameter=torch.nn.Parameter(table + 1),
        counts=torch.arange(3),
    )
    for name, zipped in ("zipped.bin", True), ("old.bin", False):
        torch.save(state, Path(folder, name), _use_new_zipfile_serialization=zipped)


def marian_train(folder: str, pairs: Pairs, flags: str) -> None:
    """Trains opus.npz as OPUS-MT does, on text cut into pieces. Marian writes the vocabulary."""
    with tempfile.TemporaryDirectory() as work:
        source, target = _write_sides(Path(work), pairs)
        text = source.read_text("utf-8") + target.read_text("utf-8")
        Path(work, "opus.vocab.yml").write_text(_marian("vocab", work, text), "utf-8")
        _marian(
            f"""--type transformer --model opus.npz --train-sets source target
            --vocabs opus.vocab.yml opus.vocab.yml --tied-embeddings-all --label-smoothing 0.1
            --transformer-ffn-activation swish --transformer-postprocess dan
            --transformer-postprocess-emb d --cpu-threads 1 --workspace 500 --seed 1 {flags}""",
            work,
        )
        for name in "opus.npz", "opus.vocab.yml":
            shutil.copy(Path(work, name), folder)


def marian_scores(folder: str, pairs: Pairs) -> list[list[float]]:
    """As `transformers_scores`, from Marian's scorer, for text that is cut into pieces."""
    with tempfile.TemporaryDirectory() as work:
        source, target = _write_sides(Path(work), pairs)
        scores = _marian(
            f"""score --model opus.npz --vocabs opus.vocab.yml opus.vocab.yml --word-scores
            --train-sets {source} {target} --cpu-threads 1 --workspace 500 --mini-batch 1""",
            folder,
        )
    return [list(map(float, line.split("WordScores=")[1].split())) for line in scores.splitlines()]


def _write_sides(folder: Path, pairs: Pairs) -> list[Path]:
    paths = [folder / "source", folder / "target"]
    for path, lines in zip(paths, zip(*pairs, strict=True), strict=True):
        path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return paths


def _marian(arguments: str, folder: str, text: str = "") -> str:
    command = [sys.executable, "-m", "pymarian", *arguments.split()]
    done = subprocess.run(command, cwd=folder, input=text, capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    return done.stdout


if __name__ == "__main__":
    function = globals()[sys.argv[1]]
    print(json.dumps([function(**arguments) for arguments in json.load(sys.stdin)]))
