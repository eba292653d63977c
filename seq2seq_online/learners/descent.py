"""Applies a rule to a model: everything is computed first, and written last."""

from collections.abc import Callable, Container, Sequence
from contextlib import AbstractContextManager

import tensorflow as tf

from seq2seq_online.graph import Nest, as_one_operation, once_done
from seq2seq_online.learners.gradients import Gradient, Measured
from seq2seq_online.learners.rule import Rule

# Far above any useful step, and far below one after which products of weights overflow.
LONGEST_STEP = 1e6

Differentiate = Callable[[Sequence[tf.Tensor]], Measured]
# Given whether the update is finite, a context whose operations run only if it is accepted.
Permission = Callable[[tf.Tensor], AbstractContextManager[None]]


class Descent:
    """One rule, with its state for each of `weights`."""

    def __init__(self, rule: Rule, weights: dict[str, tf.Variable], xla: bool = False) -> None:
        self._rule = rule
        self._compiled = (
            tf.function(self._moved, jit_compile=True, autograph=False) if xla else None
        )
        self.slots = {
            name: {slot: tf.Variable(tf.zeros(weight.shape)) for slot in rule.slots}
            for name, weight in weights.items()
        }
        # For each weight, the variables that the rule changes: the weight, then its slots.
        self._groups = [[weights[name], *slots.values()] for name, slots in self.slots.items()]

    def weights(self) -> list[tf.Tensor]:
        return [group[0].read_value() for group in self._groups]

    def warm_up(self, sparse: Container[str], rate: tf.Tensor) -> tf.Tensor:
        """Compiles the step of all but the `sparse` weights. Writes nothing, and gives a number."""
        stand_ins = [
            Gradient(weight, tf.constant([0]) if name in sparse else None)
            for name, weight in zip(self.slots, self.weights(), strict=True)
        ]
        moved = self._dense_moves(stand_ins, rate, rate).values()
        return tf.add_n([tf.reshape(step, [-1])[0] for step, *_ in moved])

    def __call__(
        self,
        first: Measured,
        differentiate: Differentiate,
        permission: Permission,
        learning_rate: tf.Tensor,
        clip_norm: tf.Tensor,
        iterations: tf.Tensor,
        trust: tf.Tensor | float = 1.0,
    ) -> tf.Tensor:
        """Takes the steps, with each gradient times `trust`.

        `first` is `differentiate` of the present `weights`. Returns the loss before the steps,
        once they are written.
        """

        def judge(measured: Measured) -> Nest:
            loss, gradients, _ = measured
            norm = tf.linalg.global_norm([gradient.values for gradient in gradients])
            scale = tf.where((clip_norm > 0) & (norm > clip_norm), clip_norm / norm, 1.0)
            modest = learning_rate * tf.maximum(norm * scale, 1.0) < LONGEST_STEP
            return loss, gradients, trust * scale, tf.math.is_finite(loss + norm) & modest

        loss, gradients, scale, finite = judge(first)
        rows = [gradient.rows for gradient in gradients]  # the same in every iteration

        def once() -> tf.Tensor:
            moved = self._dense_moves(gradients, scale, learning_rate)
            with tf.control_dependencies(tf.nest.flatten(moved)), permission(finite):
                writes = [
                    _move(group, *moved[place])
                    if place in moved
                    else self._step(group, gradients[place], scale, learning_rate)
                    for place, group in enumerate(self._groups)
                ]
            return once_done(writes, loss)

        def another(taken: tf.Tensor, finite: tf.Tensor, changes: Nest) -> Nest:
            parts = list(zip(self._groups, rows, changes, strict=True))
            _, gradients, scale, still_finite = judge(
                differentiate([_changed(group[0], at, so_far[0]) for group, at, so_far in parts])
            )
            changes = [
                self._change(group, gradient, scale, learning_rate, so_far)
                for (group, _, so_far), gradient in zip(parts, gradients, strict=True)
            ]
            return taken + 1, finite & still_finite, changes

        @as_one_operation
        def repeatedly() -> tf.Tensor:
            changes = [
                self._change(group, gradient, scale, learning_rate)
                for group, gradient in zip(self._groups, gradients, strict=True)
            ]
            _, all_finite, changes = tf.while_loop(
                lambda taken, finite, _: finite & (taken < iterations),
                another,
                (1, finite, changes),
            )
            with permission(all_finite):
                writes = list(map(_add, self._groups, rows, changes))
            return once_done(writes, loss)

        return tf.cond(iterations > 1, repeatedly, once)

    def _dense_moves(
        self, gradients: list[Gradient], scale: tf.Tensor, rate: tf.Tensor
    ) -> dict[int, list[tf.Tensor]]:
        """With XLA, which needs only one pass: `_moved` of the weights that change whole."""
        if not self._compiled:
            return {}
        dense = {}
        for place, (weight, *slots) in enumerate(self._groups):
            if gradients[place].rows is None:
                gradient = tf.ensure_shape(gradients[place].values, weight.shape)
                dense[place] = [gradient, *(slot.read_value() for slot in slots)]
        return self._compiled(dense, tf.reshape(scale, []), tf.reshape(rate, []))

    def _moved(self, dense: Nest, scale: tf.Tensor, rate: tf.Tensor) -> Nest:
        """From each weight's gradient and slots, what to add to it and its new slots."""
        moved = {}
        for place, (gradient, *slots) in dense.items():
            step, *changes = self._rule.change(scale * gradient, slots, rate)
            moved[place] = [step, *map(tf.add, slots, changes)]
        return moved

    def _step(
        self, group: list[tf.Variable], gradient: Gradient, scale: tf.Tensor, rate: tf.Tensor
    ) -> Nest:
        if gradient.rows is None and self._rule.apply_in_place:
            return self._rule.apply_in_place(group[0], group[1:], gradient.values, scale, rate)
        return _add(group, gradient.rows, self._change(group, gradient, scale, rate))

    def _change(
        self,
        group: list[tf.Variable],
        gradient: Gradient,
        scale: tf.Tensor,
        rate: tf.Tensor,
        so_far: list[tf.Tensor] | None = None,
    ) -> list[tf.Tensor]:
        """What to add to the gradient's rows of each variable, any earlier changes included."""
        slots = [slot.read_value() for slot in group[1:]]
        if gradient.rows is not None:
            slots = [tf.gather(slot, gradient.rows) for slot in slots]
        if so_far is None:
            return self._rule.change(scale * gradient.values, slots, rate)
        slots = list(map(tf.add, slots, so_far[1:]))
        return list(map(tf.add, so_far, self._rule.change(scale * gradient.values, slots, rate)))


def _changed(variable: tf.Variable, rows: tf.Tensor | None, change: tf.Tensor) -> tf.Tensor:
    if rows is None:
        return variable.read_value() + change
    return tf.tensor_scatter_nd_add(variable.read_value(), rows[:, None], change)


def _move(group: list[tf.Variable], step: tf.Tensor, *slots: tf.Tensor) -> Nest:
    writes = [old.assign(new, read_value=False) for old, new in zip(group[1:], slots, strict=True)]
    return [group[0].assign_add(step, read_value=False), *writes]


def _add(group: list[tf.Variable], rows: tf.Tensor | None, changes: list[tf.Tensor]) -> Nest:
    writes = []
    for variable, change in zip(group, changes, strict=True):
        if rows is None:
            writes.append(variable.assign_add(change, read_value=False))
            continue
        scatter = tf.raw_ops.ResourceScatterAdd(
            resource=variable.handle, indices=rows, updates=change
        )
        with tf.control_dependencies([scatter]):  # or every later read would copy the table
            writes.append(tf.raw_ops.DisableCopyOnRead(resource=variable.handle))
    return writes
