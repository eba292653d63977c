"""At a deadline Serving cancels the run, which must not leave an update half written.

A cancelled run stops at its next loop, or its next call of a function that is not inlined.
"""

import functools
from collections import defaultdict

import tensorflow as tf

from tests import tiers
from tests.serving.session import graph_of

WRITES = (
    "Assign",
    "ResourceApply",
    "ResourceSparseApply",
    "ResourceScatter",
    "ResourceStridedSlice",
)


def stops_after_writes(library):
    """The nodes at which a run can be cancelled after a variable has changed."""
    functions = {function.signature.name: function for function in library.function}

    def called(node):
        named = [[value.func, *value.list.func] for value in node.attr.values()]
        names = [node.op, *(each.name for group in named for each in group)]
        return [name for name in names if name in functions]

    @functools.cache
    def holds(name, test):
        return any(map(test, functions[name].node_def))

    def writes(node):
        return node.op.startswith(WRITES) or any(holds(name, writes) for name in called(node))

    def loops(node):
        return node.op.endswith("While")

    def stops(node):
        return loops(node) or any(
            functions[name].attr["_noinline"].b or holds(name, stops) for name in called(node)
        )

    found = []
    for name, function in functions.items():
        readers, later = defaultdict(list), {}
        for node in function.node_def:
            for source in node.input:
                readers[source.lstrip("^").split(":")[0]].append(node)
        writers = list(filter(writes, function.node_def))
        waiting = [reader for node in writers for reader in readers[node.name]]
        while waiting:
            if (node := waiting.pop()).name not in later:
                later[node.name] = node
                waiting += readers[node.name]
        late = [*filter(stops, later.values()), *filter(loops, writers)]
        found += [f"{name}/{node.name}" for node in late]
    return found


def test_no_update_can_be_cancelled_once_it_has_begun_to_write(export_of, architecture, request):
    export = export_of(*tiers.export_for(request.node, architecture))
    assert stops_after_writes(graph_of(export).graph_def.library) == []


def test_a_loop_after_a_write_would_be_found():
    count = tf.Variable(0)

    @tf.function(autograph=False)
    def loop():
        return tf.while_loop(lambda n: n < 9, lambda n: [n + 1], [count.read_value()])

    def library(*steps):
        function = tf.function(lambda: [step() for step in steps], autograph=False)
        outer = tf.function(lambda: function(), autograph=False)
        return outer.get_concrete_function().graph.as_graph_def().library

    def write():
        return count.assign_add(1)

    assert stops_after_writes(library(write, loop))
    assert not stops_after_writes(library(loop, write))
