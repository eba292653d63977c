"""Which block of a translation belongs to which of its source, where neither has keys."""

from difflib import SequenceMatcher

from seq2seq_online.monolingual.outline import Node


def aligned(ours: list[Node], theirs: list[Node]) -> dict[Node, Node]:
    """Their counterpart for each of ours that has one. Both keep their order."""
    kinds = [node.key for node in ours], [node.key for node in theirs]
    runs = SequenceMatcher(None, *kinds, autojunk=False).get_matching_blocks()
    return {ours[a + n]: theirs[b + n] for a, b, size in runs for n in range(size)}
