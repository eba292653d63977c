"""The stages of speed.py and scaling.py. `apart` runs one in a fresh process."""

import gc
import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import workload
from workload import LENGTH, Sentences, Size

from seq2seq_online import Translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.config.settings import SpanSettings
from seq2seq_online.corpus import Pair
from seq2seq_online.exporting.options import ExportOptions
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.startup import start_tensorflow

WARM_UP_CALLS, SENTENCE_REPEATS, BATCH_REPEATS = 2, 15, 3  # as for the peers
DECODE_BATCH = 32
VOCABULARY = "vocabulary.spm"


def apart(stage: Callable[..., dict[str, Any]], *arguments: Any) -> tuple[dict[str, Any], int]:
    """The stage's figures, and its peak memory in MiB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_with_peak_memory, stage, *arguments).result()


def _with_peak_memory(stage: Callable[..., Any], *arguments: Any) -> tuple[Any, int]:
    start_tensorflow(own_process=True)
    return stage(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def median_seconds(call: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    seconds = []
    for argument in inputs:
        start = time.perf_counter()
        call(argument)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[WARM_UP_CALLS:])


def export(
    folder: Path, architecture: str, size: Size, xla: bool, length: int = LENGTH
) -> dict[str, Any]:
    """Writes the newest version of `folder`: a model whose translations have `length` subwords."""
    from seq2seq_online.exporting.saved_model import export_model
    from seq2seq_online.models import build_network
    from seq2seq_online.text.codec import Codec
    from seq2seq_online.text.spans import SpanFinder
    from seq2seq_online.text.tokenizer import Tokenizer

    if not (folder / VOCABULARY).exists():
        workload.write_vocabulary(folder / VOCABULARY, size.vocabulary)
    source, target = (Tokenizer((folder / VOCABULARY).read_bytes()) for _ in range(2))
    if source.size != size.vocabulary:
        raise RuntimeError(f"expected a vocabulary of {size.vocabulary}, got {source.size}")
    model = build_network(workload.recipe(architecture, size).model, source.size, target.size)
    forced = {
        "min_target_tokens": length,
        "max_target_tokens": length,
    }
    if length > LENGTH:
        forced["max_sentence_words"] = 0  # or it would be cut into several
    options = ExportOptions.from_settings(forced, xla=xla)
    export_model(
        model, Codec(source, target, SpanFinder(SpanSettings())), ("en", "es"), folder, options
    )
    return {"parameters": model.count_params()}


def online(folder: Path, length: int = LENGTH, batches: bool = True) -> dict[str, Any]:
    """Updates and searches, through the reloaded export."""
    sentences, figures = _sentences(folder), {}

    def search(sources: list[str]) -> None:
        for best, *_ in translator.search(sources):
            if round(best.log_prob / best.score) != length + 1:
                raise RuntimeError(f"expected a translation of {length} subwords")

    def seconds(call: Callable[[list[str]], object], rows: int, repeats: int) -> float:
        inputs = [sentences.draw(rows, length) for _ in range(WARM_UP_CALLS + repeats)]
        return median_seconds(call, inputs)

    with Translator.load(folder) as translator:
        for name in ("sgd", "adagrad"):
            settings = {"learning_rate": 0.001, "clip_norm": 0}
            translator.learner = LearnerChoice.of(Export.find(folder), name, settings)
            update = seconds(lambda pair: translator.learn(*pair), 2, SENTENCE_REPEATS)
            figures[f"update_{name}_ms"] = 1000 * update
        figures["beam5_ms"] = 1000 * seconds(search, 1, SENTENCE_REPEATS)
        if batches:
            batch = seconds(search, DECODE_BATCH, BATCH_REPEATS)
            figures["batch32_sentences_per_s"] = DECODE_BATCH / batch
        if translator.score(["a"], sentences.draw(1, length))[0].tokens != length + 1:
            raise RuntimeError(f"expected sentences of {length} subwords")
    return figures


def all_five(folder: Path, architecture: str, size: Size) -> dict[str, Any]:
    """In one process, as the peers take them, so that peak memory compares."""
    figures = online(folder)
    gc.collect()  # the export that was closed
    return figures | train(folder, architecture, size)


def train(folder: Path, architecture: str, size: Size) -> dict[str, Any]:
    """The batches and the step of `train`."""
    from seq2seq_online.models import build_network
    from seq2seq_online.text.tokenizer import Tokenizer
    from seq2seq_online.training.batches import Batcher
    from seq2seq_online.training.devices import choose_strategy
    from seq2seq_online.training.examples import EncodedCorpus
    from seq2seq_online.training.step import TrainingStep

    recipe, strategy = workload.recipe(architecture, size), choose_strategy("auto")
    sentences, rows = _sentences(folder), recipe.training.batch_size
    pairs = [Pair(*sentences.draw(2)) for _ in range(rows * (WARM_UP_CALLS + BATCH_REPEATS))]
    tokenizer = Tokenizer((folder / VOCABULARY).read_bytes())
    batcher = Batcher(EncodedCorpus([pairs], tokenizer, tokenizer, LENGTH), recipe.training)
    with strategy.scope():
        model = build_network(recipe.model, tokenizer.size, tokenizer.size)
        step = TrainingStep(model, recipe.training, strategy)
    numbered = list(enumerate(batcher.batches(0)))
    seconds = median_seconds(lambda item: step(item[1], 0.001, item[0]), numbered)
    return {"train_tokens_per_s": rows * LENGTH / seconds}


def _sentences(folder: Path) -> Sentences:
    return Sentences((folder / VOCABULARY).read_bytes())
