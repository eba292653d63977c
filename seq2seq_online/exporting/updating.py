"""The signatures that learn a post-edit."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq_online.config.settings import MAX_ITERATIONS, AnyLearnerSettings, LearnerSettings
from seq2seq_online.exporting import guards
from seq2seq_online.exporting.guards import signature
from seq2seq_online.exporting.state import State
from seq2seq_online.exporting.translating import Outputs, PairReader
from seq2seq_online.graph import as_one_operation
from seq2seq_online.learners.descent import Descent, Permission
from seq2seq_online.learners.gradients import Measured, PairGradients
from seq2seq_online.learners.margin import Rounds
from seq2seq_online.memory.memory import Memory
from seq2seq_online.memory.store import Change, Segments
from seq2seq_online.models.base import Reading

_TEXTS = dict.fromkeys(["source", "target", "expected_state", "context"], tf.string)


class PostEdit(NamedTuple):
    """One that has passed the guards."""

    source: tf.Tensor
    ids: list[tf.Tensor]  # of its N pieces: [N, S] and [N, T]
    doubtful: tf.Tensor  # whether the memory, where it was asked, takes it for another language
    measured: Measured | None  # for a rule that descends: its gradient at the present weights


class Updates:
    """Makes each learner's `update_NAME_in_context`, which is `update_NAME` and a `context`."""

    def __init__(self, read_pairs: PairReader, state: State, memory: Memory) -> None:
        self._read_pairs, self._state, self._memory = read_pairs, state, memory

    def by_descent(
        self, name: str, descent: Descent, gradients: PairGradients, remembers: bool
    ) -> Any:
        def learn(edit: PostEdit, permission: Permission, **settings: tf.Tensor) -> tf.Tensor:
            # A rule without a memory stays as its paper has it.
            trust = tf.where(edit.doubtful, 0.0, 1.0) if remembers else 1.0
            assert edit.measured is not None
            differentiate = partial(gradients, source=edit.ids[0], target=edit.ids[1])
            return descent(edit.measured, differentiate, permission, trust=trust, **settings)

        def measure(ids: list[tf.Tensor]) -> Measured:
            return gradients(descent.weights(), *ids)

        return self._guarded(name, learn, _inputs(LearnerSettings), remembers, measure)

    def by_margin(
        self,
        name: str,
        settings: AnyLearnerSettings,
        rounds: Rounds,
        measure: Callable[..., Any],
        translate: Callable[[tf.Tensor], Outputs],
    ) -> Any:
        own = as_one_operation(
            lambda source: translate(source[None])["translation"][0], tf.TensorSpec([], tf.string)
        )

        def learn(
            edit: PostEdit, permission: Permission, hypothesis: tf.Tensor, **settings: tf.Tensor
        ) -> tf.Tensor:
            text = tf.cond(tf.equal(hypothesis, ""), lambda: own(edit.source), lambda: hypothesis)
            *rival, _ = self._read_pairs(edit.source[None], text[None])
            return rounds(lambda shift: measure(shift, edit.ids, rival), permission, **settings)

        inputs = {"hypothesis": tf.string} | _inputs(type(settings))
        return self._guarded(name, learn, inputs, remembers=False)

    def _guarded(
        self,
        name: str,
        learn: Callable[..., tf.Tensor],
        inputs: Mapping[str, tf.DType],
        remembers: bool,
        measure: Callable[[list[tf.Tensor]], Measured] | None = None,
    ) -> Any:
        """Puts the guards before `learn`, which returns the loss, and the other writes after it."""
        state = self._state

        def update(*rows: tf.Tensor) -> Outputs:
            with guards.one_row(*rows):
                # A reshape would let the graph optimiser conclude that the check always passes.
                source, target, expected, context, *values = (tensor[0] for tensor in rows)
            settings = dict(zip(inputs, values, strict=True))
            with _sound_settings(settings), state.expect(expected):
                *pair, _ = self._read_pairs(source[None], target[None])
            with tf.control_dependencies(pair), guards.not_blank(source, target):
                texts = Segments(*(tf.identity(text[None]) for text in (source, target, context)))
                ids = list(map(tf.identity, pair))
            measured = measure(ids) if measure else None
            reading = measured.reading if measured else None
            change, doubtful = self._for_the_memory(texts, ids, reading, remembers)

            @contextmanager
            def permission(finite: tf.Tensor) -> Iterator[None]:
                cure = "learning_rate" if "learning_rate" in settings else "margin"
                reason = f"this update would overflow the weights. Lower {cure}."
                with guards.require(finite, "NOT_FINITE", reason), state.expect(expected):
                    yield

            with tf.control_dependencies([*change, doubtful]):
                edit = PostEdit(texts.source[0], ids, doubtful, measured)
                loss = learn(edit, permission, **settings)
            with tf.control_dependencies([loss]):
                remembered = self._memory.store.write(change)
            with tf.control_dependencies([remembered]):
                advanced = state.advance([tf.constant(name), source, target, context, *values])
            outputs = {"loss": loss, "doubtful": doubtful & remembers, **advanced}
            with tf.control_dependencies(advanced.values()):
                return {key: tf.reshape(value, [1]) for key, value in outputs.items()}

        return signature(update, **_TEXTS, **inputs)

    def _for_the_memory(
        self, edit: Segments, ids: list[tf.Tensor], reading: Reading | None, remembers: bool
    ) -> tuple[Change, tf.Tensor]:
        """Any rule replaces a stored translation, which would otherwise outrank what it learns."""
        if remembers:
            return self._memory.consider(edit, ids[0], ids[1], reading)
        return tf.cond(
            tf.not_equal(self._memory.exact(edit.source, edit.context)[0], ""),
            lambda: self._memory.consider(edit, ids[0], ids[1], reading),
            lambda: (Change.none(), tf.constant(False)),
        )


def _inputs(kind: type[AnyLearnerSettings]) -> dict[str, tf.DType]:
    return {field.name: tf.int32 if field.type is int else tf.float32 for field in fields(kind)}


def _sound_settings(settings: Mapping[str, tf.Tensor]) -> guards.Guard:
    names = [name for name, value in settings.items() if value.dtype.is_floating]
    numbers, iterations = tf.stack([settings[name] for name in names]), settings["iterations"]
    counted = (iterations >= 1) & (iterations <= MAX_ITERATIONS)
    return guards.require(
        tf.math.is_finite(numbers) & (numbers >= 0) & counted,
        "BAD_SETTING",
        f"{' and '.join(names)} must be finite and not negative, "
        f"and iterations between 1 and {MAX_ITERATIONS}.",
    )
