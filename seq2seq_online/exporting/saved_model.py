"""Puts the signatures together, and writes them as the next version of an export folder."""

import json
import secrets
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from seq2seq_online.artifact.folder import FORMAT_VERSION, new_version, write_metadata
from seq2seq_online.artifact.warmup import write_warmup
from seq2seq_online.config.settings import MAX_ITERATIONS, AdapterSettings, SpanSettings
from seq2seq_online.decoding.decoder import Decoder
from seq2seq_online.decoding.ensemble import Ensemble
from seq2seq_online.decoding.segments import Conventions
from seq2seq_online.errors import ConfigError, ModelError
from seq2seq_online.exporting.guards import signature
from seq2seq_online.exporting.options import ExportOptions
from seq2seq_online.exporting.remembering import MOST_PAIRS, PairBatches
from seq2seq_online.exporting.state import State, checkpoint_seal
from seq2seq_online.exporting.terms import preload, update_terms
from seq2seq_online.exporting.translating import (
    Outputs,
    PairReader,
    fixing,
    keep_when_saved_again,
    pair_reader,
    reading_signatures,
)
from seq2seq_online.exporting.updating import Updates
from seq2seq_online.graph import BUCKETS
from seq2seq_online.keras_model import TranslationModel
from seq2seq_online.learners import LEARNERS, load_rule
from seq2seq_online.learners.descent import Descent
from seq2seq_online.learners.gradients import PairGradients
from seq2seq_online.learners.margin import Rounds, Vector, ranking_loss
from seq2seq_online.learners.rule import MarginRule
from seq2seq_online.memory.memory import Memory
from seq2seq_online.models import Seq2Seq
from seq2seq_online.runs.loading import load_model
from seq2seq_online.runs.run import Run
from seq2seq_online.terms.matching import Matcher
from seq2seq_online.text.codec import Codec
from seq2seq_online.text.subwords import END
from seq2seq_online.version import __version__

_UNKNOWN_ORIGIN = dict.fromkeys(("run", "step", "corpus_digest", "dev_bleu"))


class Member(NamedTuple):
    """A trained network with ordinary variables, and all that an export needs beside it."""

    name: str  # for messages
    network: Seq2Seq
    codec: Codec
    languages: tuple[str, str]
    spans: SpanSettings
    origin: dict[str, Any]

    @classmethod
    def of_run(cls, run: Run, best: bool) -> "Member":
        network, codec = load_model(run, best)
        origin = run.origin(best)
        return cls(str(run.folder), network, codec, run.languages, run.recipe.spans, origin)

    @classmethod
    def of_model(cls, model: TranslationModel, number: int) -> "Member":
        name, network = f"model {number}", model.plain_network()
        return cls(name, network, model.codec, model.languages, model.recipe.spans, model.origin)

    def reading(self) -> dict[str, Any]:
        """What the members of an ensemble must share."""
        return {
            "languages": self.languages,
            "protected spans": (self.spans.enabled, self.spans.patterns),
            "vocabularies": [side.spellings.numpy().tolist() for side in self.codec[:2]],
        }


def export_runs(
    runs: Sequence[Run], export_dir: Path, options: ExportOptions, best: bool = False
) -> Path:
    """`best` takes each run's weights with the best dev BLEU."""
    return export_members([Member.of_run(run, best) for run in runs], export_dir, options)


def export_members(members: Sequence[Member], export_dir: Path, options: ExportOptions) -> Path:
    """Several members make an ensemble, which is read-only."""
    _check(members)
    first, *others = members
    origins = [_UNKNOWN_ORIGIN | member.origin for member in members]
    model = Ensemble([member.network for member in members]) if others else first.network
    origin = {"members": origins} if others else origins[0]
    return export_model(model, first.codec, first.languages, export_dir, options, origin)


def _check(members: Sequence[Member]) -> None:
    shared = members[0].reading()
    for member in members:
        if different := [key for key, value in member.reading().items() if value != shared[key]]:
            raise ModelError(
                f"{members[0].name} and {member.name} have different {different[0]}. Train an "
                "ensemble's members on the same pairs, with the same vocabulary and span settings."
            )
        if not all(np.isfinite(weight.numpy()).all() for weight in member.network.weights):
            raise ModelError(
                f"The weights of {member.name} are not finite, so its training has diverged. "
                "Train it again with a lower learning rate."
            )


def export_model(
    model: Seq2Seq | Ensemble,
    codec: Codec,
    languages: tuple[str, str],
    export_dir: Path,
    options: ExportOptions,
    origin: dict[str, Any] | None = None,
) -> Path:
    """Freezes `model`, if it has a base to freeze."""
    options = _suited(options, model)
    metadata = _metadata(model, languages, options)
    metadata["origin"] = origin or _UNKNOWN_ORIGIN
    weights, base = _weights_and_base(model, options)
    expected, language = options.expected_segments(), Conventions.of(languages).language
    memory = Memory(model, codec, expected, language) if expected else None
    matcher = Matcher(codec.find_spans, languages)
    if options.terms:
        preload(matcher, options.terms)
    decoder = Decoder(model, codec, options.decoding, options.xla, memory, languages, matcher)
    read_pairs = pair_reader(decoder)

    # A plain module: tracking the Keras model would store its weights and its Python side too.
    root = tf.Module()
    root.weights, root.base = weights, base
    root.tokenizers = [codec.source, codec.target]
    root.state = state = State(metadata["export_id"])
    # Variables are restored in the order of their names, so this one stops any other changing.
    root.belongs_to = checkpoint_seal(metadata["export_id"])
    root.slots, root.terms = {}, matcher.glossary
    root.memory = memory.store if memory else tf.Module()
    if memory and options.memory:
        PairBatches(memory, read_pairs).preload(options.memory)
        root.preloaded = {"records": memory.store.freeze_records()}

    def status(ping: tf.Tensor) -> Outputs:
        values = {"step": state.step, "state": state.fingerprint, "metadata": json.dumps(metadata)}
        return {name: tf.fill(tf.shape(ping), value) for name, value in values.items()}

    signatures = reading_signatures(decoder, read_pairs)
    signatures["status"] = signature(status, ping=tf.int32)
    if options.xla:
        signatures["warm_up"] = _warm_up(decoder.warm_up_search)
    if isinstance(model, Seq2Seq) and memory and not options.read_only:
        signatures |= _learning_signatures(
            root, model, memory, read_pairs, signatures["serving_default"], options
        )
        signatures["update_terms"] = update_terms(matcher, state)
        if "update_pairs" in metadata:
            signatures["update_pairs"] = PairBatches(memory, read_pairs).update(state)
    keep_when_saved_again(root, signatures)

    def write(draft: Path) -> None:
        saving = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        try:
            tf.saved_model.save(root, str(draft), signatures, saving)
        except tf.errors.OpError as error:
            raise OSError(error.message) from error
        write_metadata(draft, metadata)
        write_warmup(draft, metadata)

    is_private = bool(options.memory or options.terms)
    return new_version(export_dir, write, is_private)


def _suited(options: ExportOptions, model: Seq2Seq | Ensemble) -> ExportOptions:
    if options.xla and not model.search_compiles:
        raise ConfigError("XLA cannot compile this architecture's search. Leave --xla out.")
    if isinstance(model, Ensemble):
        return replace(options, read_only=True)
    if model.has_frozen_base and options.other_learners is None:
        return replace(options, other_learners=())
    if not model.has_frozen_base and options.adapting != AdapterSettings():
        raise ConfigError("This architecture has no adapters. Leave their settings out.")
    return options


def _weights_and_base(model: Seq2Seq | Ensemble, options: ExportOptions) -> list[dict[str, Any]]:
    """The variables that belong to a client's state, and those that never change."""
    if isinstance(model, Ensemble) or not model.has_frozen_base:
        return [model.named_variables(), {}]
    model.freeze_base(None if options.read_only else options.adapting)
    weights = model.learnable_variables()
    return [weights, {k: v for k, v in model.named_variables().items() if k not in weights}]


def _learning_signatures(
    root: tf.Module,
    model: Seq2Seq,
    memory: Memory,
    read_pairs: PairReader,
    translate: Any,
    options: ExportOptions,
) -> dict[str, Any]:
    weights, gradients = model.learnable_variables(), PairGradients(model, options.xla)
    vector = Vector(list(weights.values()))
    measure = ranking_loss(vector, gradients)
    updates, signatures = Updates(read_pairs, root.state, memory), {}
    compiled_step = None
    for name, settings in options.learners().items():
        rule = load_rule(name)
        if isinstance(rule, MarginRule):
            learn = updates.by_margin(name, settings, Rounds(rule, vector), measure, translate)
        else:
            compiles = options.xla and rule.remembers  # the others are one kernel already
            descent = Descent(rule, weights, compiles)
            compiled_step = descent if compiles else compiled_step
            root.slots[name] = descent.slots
            learn = updates.by_descent(name, descent, gradients, rule.remembers)
            if rule.remembers:
                signatures[f"update_{name}_in_context"] = learn
        signatures[f"update_{name}"] = fixing(learn, context="")
        if name == options.learner:
            chosen = asdict(settings) | {"hypothesis": ""}
            signatures["update"] = fixing(learn, context="", **chosen)
            signatures["update_in_context"] = fixing(learn, **chosen)
    if compiled := gradients.compiled:

        def learn_nothing(ids: tf.Tensor) -> tf.Tensor:
            loss = compiled([w.read_value() for w in weights.values()], ids, ids)[0]
            return compiled_step.warm_up(model.lookup_tables(), loss) if compiled_step else loss

        signatures["warm_up_learning"] = _warm_up(learn_nothing)
    return signatures


def _metadata(
    model: Seq2Seq | Ensemble, languages: tuple[str, str], options: ExportOptions
) -> dict[str, Any]:
    learners = options.learners()
    in_context = ["update"] * bool(learners) + ["update_memory"] * ("memory" in learners)
    return {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "export_id": secrets.token_hex(8),
        "languages": languages,
        "architecture": model.name,
        "parameters": model.count_params(),
        "limits": asdict(options.decoding) | {"max_iterations": MAX_ITERATIONS},
        "default_learner": None if options.read_only else options.learner,
        "learners": {name: asdict(settings) for name, settings in learners.items()},
        "learners_left_out": [name for name in LEARNERS if name not in learners],
        "memory_capacity": options.expected_segments(),
        "in_context": ["beam_decode", "beam_decode_with_terms", *in_context],
        "terms": True,
        "xla": options.xla,
        "attention": hasattr(model, "alignments"),
    } | ({"update_pairs": MOST_PAIRS} if "memory" in learners else {})


def _warm_up(compiled: Callable[[tf.Tensor], tf.Tensor]) -> Any:
    """Runs a compiled function, which writes nothing, on ids of each bucket's length."""

    def warm_up(ping: tf.Tensor) -> Outputs:
        # Lengths are known only at run time, as in use, and the output needs every result.
        results = [compiled(tf.fill([1, n + 0 * tf.size(ping)], END)) for n in BUCKETS]
        return {"ready": tf.fill(tf.shape(ping), tf.reduce_all(tf.math.is_finite(results)))}

    return signature(warm_up, ping=tf.int32)
