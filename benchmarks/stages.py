"""Our own side of speed.py and scaling.py. `start` runs one of these classes as a worker."""

import sys
from pathlib import Path
from typing import Any

import workload
from peers.worker import Worker, serve
from workload import LENGTH, SIZES

import seq2seq_online
from seq2seq_online import Translator
from seq2seq_online.config.settings import SpanSettings
from seq2seq_online.corpus import Pair
from seq2seq_online.exporting.options import ExportOptions
from seq2seq_online.startup import start_tensorflow

Pairs = list[list[str]]


def start(kind: type, *arguments: Any) -> Worker:
    return Worker(sys.executable, Path(__file__), kind.__name__, *arguments)


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    return round(value, 2) if isinstance(value, float) else value


class Exporting:
    """In a process of its own, so that what it leaves in RAM weighs on no measurement."""

    def __init__(self, folder: str, settings: dict[str, Any]) -> None:
        self._folder, self._settings = Path(folder), settings

    def pretrained(self, name: str) -> None:
        seq2seq_online.export(
            export_dir=self._folder, pretrained=name, languages="en,fr", settings=self._settings
        )

    def recurrent(self, size: str, length: int, options: dict[str, Any]) -> None:
        """A model with random weights, whose translations have `length` subwords."""
        from seq2seq_online.exporting.saved_model import export_model
        from seq2seq_online.models import build_network
        from seq2seq_online.text.codec import Codec
        from seq2seq_online.text.spans import SpanFinder
        from seq2seq_online.text.tokenizer import Tokenizer

        source, target = (Tokenizer(workload.vocabulary(SIZES[size])) for _ in range(2))
        model = build_network(workload.recipe(SIZES[size]).model, source.size, target.size)
        forced = {"min_target_tokens": length, "max_target_tokens": length}
        if length > LENGTH:
            forced["max_sentence_words"] = 0  # or it would be cut into several
        chosen = ExportOptions.from_settings(self._settings | forced, learners=[], **options)
        codec = Codec(source, target, SpanFinder(SpanSettings()))
        export_model(model, codec, ("en", "es"), self._folder, chosen)


class Translating:
    """With a `length`, it checks that all the work is done on exactly that many subwords."""

    def __init__(self, export: str, length: int | None = None) -> None:
        self._translator, self._length = Translator.load(export), length

    def translate(self, sources: list[str]) -> list[str]:
        best = [found[0] for found in self._translator.search(sources)]
        if self._length and {round(c.log_prob / c.score) for c in best} != {self._length + 1}:
            raise RuntimeError(f"expected translations of {self._length} subwords and an end mark")
        return [candidate.text for candidate in best]

    def complete(self, source: str, prefix: str) -> None:
        if not self._translator.candidates(source, prefix)[0].text.startswith(prefix):
            raise RuntimeError(f"expected a translation that starts with {prefix!r}")

    def learn(self, source: str, target: str) -> None:
        if self._translator.learn(source, target).doubtful and self._length:
            raise RuntimeError("expected an edit that is learnt in full, not a doubtful one")

    def remember(self, pairs: Pairs) -> None:
        if self._length and self._translator.score(*zip(pairs[0]))[0].tokens != self._length + 1:
            raise RuntimeError(f"expected sentences of {self._length} subwords and an end mark")
        self._translator.learn_all(pairs)

    def forget(self) -> None:
        self._translator.reset()


class Training:
    """The batches and the step of `train`."""

    def __init__(self, size: str) -> None:
        from seq2seq_online.models import build_network
        from seq2seq_online.text.tokenizer import Tokenizer
        from seq2seq_online.training.devices import choose_strategy
        from seq2seq_online.training.step import TrainingStep

        recipe, strategy = workload.recipe(SIZES[size]), choose_strategy("auto")
        self._settings = recipe.training
        self._tokenizer = Tokenizer(workload.vocabulary(SIZES[size]))
        with strategy.scope():
            model = build_network(recipe.model, self._tokenizer.size, self._tokenizer.size)
            self._step = TrainingStep(model, recipe.training, strategy)

    def prepare(self, batches: list[Pairs]) -> None:
        from seq2seq_online.training.batches import Batcher
        from seq2seq_online.training.examples import EncodedCorpus

        pairs = [Pair(*pair) for batch in batches for pair in batch]
        corpus = EncodedCorpus([pairs], self._tokenizer, self._tokenizer, LENGTH)
        self._batches = list(Batcher(corpus, self._settings).batches(0))
        if [len(source) for source, _ in self._batches] != [len(batch) for batch in batches]:
            raise RuntimeError("expected batches as large as the peer's")

    def train(self, batch: int) -> float:
        return self._step(self._batches[batch], 0.001, batch)


if __name__ == "__main__":
    start_tensorflow(own_process=True)
    try:
        serve(Exporting, Translating, Training)
    except seq2seq_online.Error as error:
        sys.exit(str(error))
