"""Compares imported models with the programs that they were made for, token by token.

    python -m benchmarks.parity transformers MODEL DATA --languages=en,fr --transformers=PYTHON
    python -m benchmarks.parity random MODEL DATA --languages=en,fr --transformers=PYTHON
    python -m benchmarks.parity marian DATA --languages=es,en --marian=PYTHON
    python -m benchmarks.parity record --transformers=PYTHON --marian=PYTHON

Run it from the repository's root. Each PYTHON belongs to a virtualenv of its own, with
`pip install torch transformers sentencepiece protobuf` or `pip install pymarian`.

`transformers` takes a T5 or MarianMT model by its name or folder. It compares the pieces of up to
--lines pairs of DATA, and the log-probabilities of --pairs of them. `random` does the same for a
MarianMT configuration and tokenizer, which it gives random weights in four kinds of file. `marian`
has Marian train a small model on DATA, zips it as OPUS-MT does, and compares it with Marian's
scorer. `record` writes again what tests/pretrained/recorded/ holds.

A line is `left_out` if the original changes it or reads some of it as unknown: an imported model
spells it exactly instead. It is `tied` if the same pieces come in another order (9 99, or 99 9),
which scores the same, and `made_plain` if a dash or quotation mark that is no piece by itself was
read as the ASCII one. The last line of standard output is one JSON object. The exit status is 1 if
any other line is cut differently, or if a log-probability is off by more than 1e-3.
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece

from seq2seq_online.startup import start_tensorflow

start_tensorflow(own_process=True)

import tensorflow as tf  # noqa: E402

from seq2seq_online.corpus import read_pairs  # noqa: E402
from seq2seq_online.importing import import_model  # noqa: E402
from seq2seq_online.pretrained.reading import read_checkpoint  # noqa: E402
from tests import toy  # noqa: E402
from tests.pretrained import made_up, recordings  # noqa: E402

TOLERANCE = 1e-3
SMALL = """--dim-emb 64 --transformer-heads 4 --transformer-dim-ffn 128 --enc-depth 2 --dec-depth 2
    --mini-batch 32 --learn-rate 0.003 --lr-warmup 100 --after 600u"""
TINY = """--dim-emb 16 --transformer-heads 2 --transformer-dim-ffn 32 --enc-depth 2 --dec-depth 2
    --mini-batch 32 --learn-rate 0.005 --lr-warmup 100 --after 1500u"""

Pairs = list[tuple[str, str]]
Figures = dict[str, Any]


def ask(python: str, function: str, **arguments: Any) -> Any:
    return ask_each(python, function, [arguments])[0]


def ask_each(python: str, function: str, calls: list[dict[str, Any]]) -> list[Any]:
    command = [python, Path(__file__).with_name("parity_oracle.py"), function]
    question = json.dumps(calls, default=str)
    done = subprocess.run(command, input=question, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def imported(source: str | Path, languages: tuple[str, str]) -> Any:
    return import_model(read_checkpoint(source, languages), languages)


def compare_pieces(model: Any, pairs: Pairs, theirs: list) -> tuple[Figures, Pairs]:
    """Counts each verdict on a line. Also gives the pairs whose two sides are cut alike."""
    verdicts = []
    for side, tokenizer in enumerate([model.codec.source, model.codec.target]):
        texts = [pair[side] for pair in pairs]
        ids, counts = (each.numpy() for each in tokenizer.tokenize(tf.constant(texts)))
        spellings = tokenizer.spellings.numpy()
        ours = [list(spellings[row[:count]]) for row, count in zip(ids, counts, strict=True)]
        originals = [[piece.replace("▁", " ").encode() for piece in cut[side]] for cut in theirs]
        lines = zip(texts, ours, originals, strict=True)
        verdicts.append([verdict(*line, is_target=side == 1) for line in lines])
    alike = [pair for pair, *both in zip(pairs, *verdicts, strict=True) if both == ["alike"] * 2]
    return Counter(verdicts[0] + verdicts[1]), alike


def verdict(text: str, ours: list[bytes], original: list[bytes], is_target: bool) -> str:
    our_text, their_text = b"".join(ours).decode(), b"".join(original).decode()
    if b"<unk>" in original or (is_target and their_text != f" {text}"):
        return "left_out"
    if ours == original:
        return "alike"
    if our_text == their_text and sorted(ours) == sorted(original):
        return "tied"
    changes = [(a, b) for a, b in zip_longest(our_text, their_text, fillvalue=" ") if a != b]
    if changes and all(a in "'\"-" and not b.isascii() for a, b in changes):
        return "made_plain"
    print(f"cut differently:\n  {ours}\n  {original}", file=sys.stderr)
    return "cut_differently"


def compare_scores(model: Any, pairs: Pairs, theirs: list[list[float]]) -> Figures:
    ours, original = np.concatenate(recordings.log_probs(model, pairs)), np.concatenate(theirs)
    return {
        "pairs": len(pairs),
        "tokens": len(ours),
        "mean_log_prob": round(float(original.mean()), 3),
        "largest_difference": float(f"{np.abs(ours - original).max():.2g}"),
    }


def spread(pairs: Pairs, count: int) -> Pairs:
    return pairs[:: max(len(pairs) // count, 1)][:count]


def against_transformers(flags: argparse.Namespace, sources: dict[str, str]) -> Figures:
    """The `sources` share a tokenizer, so the pieces are compared once."""
    pairs = spread(read_pairs(flags.data, flags.languages), flags.lines)
    first = next(iter(sources.values()))
    model = imported(first, flags.languages)
    pieces = ask(flags.transformers, "transformers_pieces", model=first, pairs=pairs)
    figures = {}
    figures["pieces"], alike = compare_pieces(model, pairs, pieces)
    chosen = spread(alike, flags.pairs)
    question = {"pairs": chosen, "languages": flags.languages, "tag": flags.tag}
    calls = [{"model": source, **question} for source in sources.values()]
    answers = ask_each(flags.transformers, "transformers_scores", calls)
    for (name, source), theirs in zip(sources.items(), answers, strict=True):
        if source != first:
            model = imported(source, flags.languages)
        figures[name] = compare_scores(model, chosen, theirs)
    return figures


def with_random_weights(flags: argparse.Namespace, work: Path) -> Figures:
    question = {"model": flags.model, "folder": work, "layers": flags.layers}
    return against_transformers(flags, ask(flags.transformers, "random_marian", **question))


def against_marian(flags: argparse.Namespace, work: Path) -> Figures:
    pairs = read_pairs(flags.data, flags.languages)
    cutters = [learn_pieces(side) for side in zip(*pairs, strict=True)]
    path = train_marian(flags.marian, cutters, pairs, SMALL, flags.languages, work / "opus.zip")
    model, pairs = imported(path, flags.languages), spread(pairs, flags.lines)
    pieces = [[side.split(" ") for side in pair] for pair in in_pieces(cutters, pairs)]
    figures, alike = compare_pieces(model, pairs, pieces)
    chosen = spread(alike, flags.pairs)
    theirs = marian_scores(flags.marian, path, chosen)
    return {"pieces": figures, "trained": compare_scores(model, chosen, theirs)}


def learn_pieces(texts: tuple[str, ...]) -> bytes:
    model = io.BytesIO()
    options = {"vocab_size": 1000, "hard_vocab_limit": False, "character_coverage": 1.0}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=model, minloglevel=2, **options
    )
    return model.getvalue()


def in_pieces(cutters: list[bytes], pairs: Pairs) -> Pairs:
    """As OPUS-MT gives text to Marian."""
    source, target = (sentencepiece.SentencePieceProcessor(model_proto=c) for c in cutters)
    return [
        (" ".join(source.encode(left, out_type=str)), " ".join(target.encode(right, out_type=str)))
        for left, right in pairs
    ]


def train_marian(
    python: str, cutters: list[bytes], pairs: Pairs, size: str, languages: tuple, path: Path
) -> Path:
    with tempfile.TemporaryDirectory() as work:
        ask(python, "marian_train", folder=work, pairs=in_pieces(cutters, pairs), flags=size)
        written = {file.name: file.read_bytes() for file in Path(work).iterdir()}
    readme = "* source language(s): {}\n* target language(s): {}\n".format(*languages)
    files = made_up.release_files(b"", cutters, []) | written | {"README.md": readme}
    del files["LICENSE"]
    return made_up.write_zip(path, files)


def marian_scores(python: str, path: Path, pairs: Pairs) -> list[list[float]]:
    with tempfile.TemporaryDirectory() as work, zipfile.ZipFile(path) as archive:
        archive.extractall(work)
        cutters = [archive.read("source.spm"), archive.read("target.spm")]
        return ask(python, "marian_scores", folder=work, pairs=in_pieces(cutters, pairs))


def record(flags: argparse.Namespace, work: Path) -> Figures:
    for side in "source", "target", "both":  # the rules of NFKC would make each 240 kB
        (recordings.RECORDED / f"{side}.spm").write_bytes(made_up.cutter(side, "identity"))
    ask(flags.transformers, "torch_files", folder=recordings.RECORDED)
    cutters = [recordings.recorded_cutter(side) for side in ("source", "target")]
    pairs = [*toy.TRAIN, recordings.PAIRS[-1]]  # which alone has a comma
    train_marian(flags.marian, cutters, pairs, TINY, made_up.LANGUAGES, recordings.TRAINED)

    pairs, languages = recordings.PAIRS, made_up.LANGUAGES
    sources = {name: write(work / name) for name, write in recordings.MODELS.items()}
    calls = {
        name: {"model": source, "pairs": pairs, "languages": languages}
        for name, source in sources.items()
        if source.is_dir()
    }
    calls["marian_tagged"]["tag"] = ">>spa<<"
    answers = ask_each(flags.transformers, "transformers_scores", list(calls.values()))
    scores = dict(zip(calls, answers, strict=True))
    for name, source in sources.items():
        if name not in scores:
            scores[name] = marian_scores(flags.marian, source, pairs)
    lines = (
        f'"{name}": {[np.round(r, 6).tolist() for r in rows]}' for name, rows in scores.items()
    )
    recordings.SCORES.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return {
        name: compare_scores(imported(source, languages), pairs, scores[name])
        for name, source in sources.items()
    }


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)

    def add(name: str, run: Any, oracles: list[str], *positional: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name)
        command.set_defaults(run=run)
        for argument in positional:
            command.add_argument(argument)
        for oracle in oracles:
            command.add_argument(f"--{oracle}", required=True, metavar="PYTHON")
        if "data" in positional:
            command.add_argument("--languages", required=True, type=lambda t: tuple(t.split(",")))
            command.add_argument("--lines", type=int, default=3000)
            command.add_argument("--pairs", type=int, default=30)
        if "model" in positional:
            command.add_argument("--tag", default="", help="as >>fra<<, if the model needs one")
        return command

    def as_it_is(flags: argparse.Namespace, _: Path) -> Figures:
        return against_transformers(flags, {"scores": flags.model})

    add("transformers", as_it_is, ["transformers"], "model", "data")
    random = add("random", with_random_weights, ["transformers"], "model", "data")
    random.add_argument("--layers", type=int, help="in each stack, in place of the model's own")
    add("marian", against_marian, ["marian"], "data")
    add("record", record, ["transformers", "marian"])
    return parser.parse_args()


def main() -> None:
    flags = parse_flags()
    with tempfile.TemporaryDirectory() as work:
        figures = flags.run(flags, Path(work))
    print(json.dumps(figures))
    sys.exit(
        any(
            each.get("cut_differently") or not each.get("largest_difference", 0) <= TOLERANCE
            for each in figures.values()
        )
    )


if __name__ == "__main__":
    main()
