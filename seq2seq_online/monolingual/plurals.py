"""Giving a plural the forms of the target language, by CLDR's categories."""

from collections import defaultdict
from dataclasses import replace

from seq2seq_online.formats.plurals import CATEGORIES, Rule, categories_of, forms_of
from seq2seq_online.monolingual.outline import Node


def with_forms_of(language: str, siblings: list[Node], context: str) -> list[Node]:
    """The siblings, less the forms that the language lacks, and with copies for those it adds.

    A copy has the place of `other`, and is told from it by its category.
    """
    groups = defaultdict[str, dict[str, Node]](dict)
    for node in siblings:
        if node.plural and not node.locked:
            groups[node.plural.stem][node.plural.category] = node
    instead: dict[Node, list[Node]] = {}
    for stem, group in groups.items():
        if "other" in group:
            name = ".".join(filter(None, [context, stem.rstrip("_.")]))
            instead |= _forms(group, language, name)
    return [new for node in siblings for new in instead.get(node, [node])]


def _forms(group: dict[str, Node], language: str, context: str) -> dict[Node, list[Node]]:
    """What stands in each member's place. A new form comes before the next that is there."""
    other = group["other"]
    assert other.plural
    counts = categories_of(language, other.plural.ordinal)
    singular, plural = group.get("one", other).texts[0], other.texts[0]
    forms = forms_of(singular.value, plural.value, Rule("", tuple(counts.values())), context)
    form_of = dict(zip(counts, forms, strict=True))
    instead, waiting = {node: list[Node]() for node in group.values()}, []
    for category in CATEGORIES:
        node = group.get(category)
        if category not in counts and not (node and category == "zero"):  # "No files" stays
            continue
        key = other.plural._replace(category=category)
        new = node or replace(other, key=key.stem + category, plural=key, above=None)
        own = new.texts[0]
        new.texts = [replace(own)]
        if not key.ordinal and (not node or category in ("one", "other")):
            like = singular if form_of[category].source == singular.value else plural
            new.texts = [replace(own, spell=like.spell, codes=like.codes, form=form_of[category])]
        waiting.append(new)
        if node:
            instead[node], waiting = waiting, []
    return instead
