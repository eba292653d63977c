"""The fast path: a recurrent loop whose weight gradients are deferred.

Autodiff of a loop adds a full outer product into each weight matrix at every step. `scan`
instead keeps each product's input and output gradient, and forms a matrix's gradient with one
product after the loop. The result is exact. Models write their equations with `Matrix` and
`scan`, and know nothing else of this.
"""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import record

from seq2seq_online.graph import Nest, dimensions
from seq2seq_online.models.products import Matrix

Step = Callable[[Nest, Nest, Nest], tuple[Nest, Nest]]


def scan(
    step: Step, weights: Nest, state: Nest, inputs: Nest, length: tf.Tensor
) -> tuple[Nest, Nest]:
    """Runs `state, outputs = step(weights, state, inputs[t])` for t below `length`.

    `inputs` are [T, B, ...]. Returns the states and the outputs of every step, likewise, with
    zeros from `length` on. All that `step` depends on must arrive through its arguments, and it
    must apply each `Matrix` in `weights` exactly once.
    """
    loop = _Loop(step, weights, state, inputs, tf.maximum(length, 1))  # a batch may be empty
    differentiated = record.should_record_backprop(loop.arguments)
    with record.stop_recording():
        states, outputs, products = loop.forward(keep_products=differentiated)

    def backward(*gradients: tf.Tensor) -> list[tf.Tensor]:
        return loop.backward(states, products, [tf.convert_to_tensor(g) for g in gradients])

    record.record_operation("Scan", states + outputs, loop.arguments, backward)
    return (
        tf.nest.pack_sequence_as(state, states),
        tf.nest.pack_sequence_as(loop.output_structure, outputs),
    )


class _Loop:
    """One call of `scan`, with its arguments flattened."""

    def __init__(
        self, step: Step, weights: Nest, state: Nest, inputs: Nest, length: tf.Tensor
    ) -> None:
        self.step, self.structure, self.length = step, (weights, state, inputs), length
        leaves = tf.nest.flatten(weights)
        self.matrices = [leaf for leaf in leaves if isinstance(leaf, Matrix)]
        self.constants = [leaf for leaf in leaves if isinstance(leaf, tf.Tensor)]
        self.state, self.inputs = tf.nest.flatten(state), tf.nest.flatten(inputs)
        values = [matrix.value for matrix in self.matrices]
        self.arguments = values + self.constants + self.state + self.inputs
        self.capacity = dimensions(self.inputs[0])[0]
        # One step is traced apart from the graph, to learn what the loop has to collect.
        with record.stop_recording():
            traced = tf.function(
                lambda: self._forward_step(self.state, tf.constant(0)), autograph=False
            ).get_concrete_function()
        _, self.output_structure, self.product_shapes, self.operand_shapes = traced.output_shapes

    def forward(self, keep_products: bool) -> list[list[tf.Tensor]]:
        """The stacked states, outputs and matrix products."""

        def body(t: tf.Tensor, state: Nest, stacks: Nest) -> Nest:
            state, outputs, products, _ = self._forward_step(state, t)
            kept: Nest = [state, tf.nest.flatten(outputs), products if keep_products else []]
            return t + 1, self._like_state(state), _write(stacks, t, kept)

        shapes = [
            [tensor.shape for tensor in self.state],
            tf.nest.flatten(self.output_structure),
            self.product_shapes if keep_products else [],
        ]
        start = (0, self.state, self._stacks(shapes))
        *_, stacks = tf.while_loop(lambda t, *_: t < self.length, body, start)
        return self._stacked(stacks)

    def backward(
        self, states: list[tf.Tensor], products: list[tf.Tensor], gradients: list[tf.Tensor]
    ) -> list[tf.Tensor]:
        """The gradient for each of `arguments`, from those for the stacked states and outputs."""
        previous = [
            tf.concat([first[None], rest], 0)
            for first, rest in zip(self.state, states, strict=True)
        ]

        adjoints = [matrix.adjoint() for matrix in self.matrices]
        if self.state[0].shape[0] != 1:  # one row is as fast in either layout
            adjoints = [matrix.for_loops() for matrix in adjoints]

        def body(t: tf.Tensor, d_state: Nest, d_constants: Nest, stacks: Nest) -> Nest:
            upstream = _read(gradients, t)
            upstream[: len(d_state)] = _add(upstream[: len(d_state)], d_state)
            d_state, d_step, kept = self._backward_step(
                adjoints, _read(previous, t), _read(self.inputs, t), _read(products, t), upstream
            )
            d_state = self._like_state(d_state)
            return t - 1, d_state, _add(d_constants, d_step), _write(stacks, t, kept)

        shapes = [[x.shape[1:] for x in self.inputs], self.operand_shapes, self.product_shapes]
        zeros = tf.nest.map_structure(tf.zeros_like, [self.state, self.constants])
        start = (self.length - 1, *zeros, self._stacks(shapes))
        _, d_state, d_constants, stacks = tf.while_loop(lambda t, *_: t >= 0, body, start)
        d_inputs, operands, d_products = self._stacked(stacks)
        d_matrices = [
            matrix.gradient(xs, dys)
            for matrix, xs, dys in zip(self.matrices, operands, d_products, strict=True)
        ]
        return d_matrices + d_constants + d_state + d_inputs

    def _forward_step(self, state: list[tf.Tensor], t: tf.Tensor) -> Nest:
        operands, products = [None] * len(self.matrices), [None] * len(self.matrices)

        def apply(index: int, x: tf.Tensor) -> tf.Tensor:
            assert operands[index] is None, "a step may apply each Matrix only once"
            operands[index], products[index] = x, self.matrices[index](x)
            return products[index]

        state, outputs = self._call_step(apply, state, _read(self.inputs, t))
        return tf.nest.flatten(state), outputs, products, operands

    def _backward_step(
        self, adjoints: Nest, state: Nest, inputs: Nest, products: Nest, upstream: Nest
    ) -> Nest:
        """Differentiates one step, redoing its cheap arithmetic but none of its products."""
        operands, d_products = [None] * len(self.matrices), [None] * len(self.matrices)

        def replay(index: int, x: tf.Tensor) -> tf.Tensor:
            def backward(dy: tf.Tensor) -> list[tf.Tensor]:
                operands[index], d_products[index] = x, dy
                return [adjoints[index](dy)]

            record.record_operation("Replay", [products[index]], [x], backward)
            return products[index]

        sources = [state, self.constants, inputs]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            results = tf.nest.flatten(self._call_step(replay, state, inputs))
        d_state, d_constants, d_inputs = tape.gradient(
            results, sources, upstream, unconnected_gradients="zero"
        )
        return d_state, d_constants, [d_inputs, operands, d_products]

    def _call_step(
        self, apply: Callable[[int, tf.Tensor], tf.Tensor], *flat: Nest
    ) -> tuple[Nest, Nest]:
        def stand_for(leaf: Any) -> Any:
            if isinstance(leaf, Matrix):
                return lambda x: apply(self.matrices.index(leaf), x)
            return leaf

        weights, *structures = self.structure
        return self.step(
            tf.nest.map_structure(stand_for, weights),
            *map(tf.nest.pack_sequence_as, structures, flat),
        )

    def _like_state(self, tensors: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        for tensor, first in zip(tensors, self.state, strict=True):
            tensor.set_shape(first.shape)
        return list(tensors)

    def _stacks(self, shapes: Nest) -> Nest:
        return tf.nest.map_structure(
            lambda shape: tf.TensorArray(tf.float32, self.capacity, element_shape=shape), shapes
        )

    def _stacked(self, stacks: Nest) -> Nest:
        def stack(array: tf.TensorArray) -> tf.Tensor:
            stacked = array.stack()
            stacked.set_shape(self.inputs[0].shape[:2].concatenate(stacked.shape[2:]))
            return stacked

        return tf.nest.map_structure(stack, stacks)


def _read(stacked: Sequence[tf.Tensor], t: tf.Tensor) -> list[tf.Tensor]:
    return [tf.gather(tensor, t) for tensor in stacked]


def _write(stacks: Nest, t: tf.Tensor, values: Nest) -> Nest:
    return tf.nest.map_structure(lambda stack, value: stack.write(t, value), stacks, values)


def _add(left: Sequence[tf.Tensor], right: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    return [a + b for a, b in zip(left, right, strict=True)]
