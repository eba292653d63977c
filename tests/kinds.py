"""Which Transformer each conformance test gets, and which of those tests `make test` runs.

`imported` is what users run: a pretrained checkpoint, with stand-ins and an imported vocabulary.
`make test` has its default export, with one learner. `make test-all` adds `transformer`, which is
trained from scratch, and gives both every learner.
"""

TRANSFORMERS = ("imported", "transformer")
RECURRENT = ("attention", "lstm")  # only their search can be compiled by XLA
# These call a learner other than the default, or take long.
_SLOW = (
    "test_margin.py",
    "test_keras.py",
    "test_the_next_call_reflects_an_update",
    "test_a_post_edit_with_spans_carries_over_to_other_spans",
    "test_the_sentences_of_a_segment_are_learnt_in_one_step",
)


def is_exhaustive(item):
    given = item.callspec.params if hasattr(item, "callspec") else {}
    kind = given.get("architecture")
    is_slow = given.get("learner", "memory") != "memory" or any(s in item.nodeid for s in _SLOW)
    return kind == "transformer" or (kind == "imported" and is_slow)


def export_for(item, architecture):
    """The arguments of `export_of` and `hosts`."""
    return (architecture, False, True) if is_exhaustive(item) else (architecture,)
