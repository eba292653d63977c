"""Reads an ICU message as ICU does, to tell whether it is valid and which sentences it can give."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_DEEPEST = 20
_PLURAL_KEY = re.compile(r"zero|one|two|few|many|other|=-?\d+(?:\.\d+)?")
_CHOICE = re.compile(r"\{\s*(\w+)\s*,\s*(plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?")
_TYPE = "(?:number|date|time|spellout|ordinal|duration|choice|list)"
_ARGUMENT = re.compile(rf"\{{\s*(\w[\w.-]*)\s*(?:,\s*{_TYPE}\s*(?:,[^{{}}]*)?)?\}}")
_BRANCH = re.compile(r"\s*([^\s{}]+)\s*\{")
_END = re.compile(r"\s*\}")
# An apostrophe quotes only before syntax, which for FormatJS includes a tag.
_QUOTED = r"'[{}<MORE](?:[^']|'')*'?"
_TEXT = {
    counted: re.compile(rf"('')|({_QUOTED.replace('MORE', '#' * counted)})|[^{{}}'#]+|['#]")
    for counted in (False, True)
}


class Choice(NamedTuple):
    name: str
    counts: bool  # a plural or an ordinal, as opposed to a select
    branches: dict[str, "Message"]


Message = list[str | Choice]
Keys = dict[str, str]  # the branch that each argument takes; `other` if it is not named


def has_choice(text: str) -> bool:
    return bool(_CHOICE.search(text))


def parse(text: str) -> Message:
    """Raises ValueError, with the reason. Every argument becomes `{name}`, and so does `#`."""
    message, end = _message(text, 0, "", 0)
    if end < len(text):
        raise ValueError("a } closes nothing")
    return message


def choices(message: Message, above: Keys | None = None) -> Iterator[tuple[Choice, Keys]]:
    """Each choice, and the keys that lead to it."""
    for part in message:
        if isinstance(part, Choice):
            yield part, above or {}
            for key, branch in part.branches.items():
                yield from choices(branch, (above or {}) | {part.name: key})


def sentence(message: Message, keys: Keys) -> str:
    return "".join(
        part
        if isinstance(part, str)
        else sentence(part.branches.get(keys.get(part.name, ""), part.branches["other"]), keys)
        for part in message
    )


def _message(text: str, at: int, count: str, depth: int) -> tuple[Message, int]:
    """`count` is the argument that `#` stands for."""
    parts: Message = []
    while at < len(text) and text[at] != "}":
        if found := _CHOICE.match(text, at):
            choice, at = _choice(text, found, count, depth + 1)
            parts.append(choice)
            continue
        if found := _ARGUMENT.match(text, at):
            parts.append(f"{{{found[1]}}}")
        elif not (found := _TEXT[bool(count)].match(text, at)):
            raise ValueError(f"{text[at : at + 20]!r} is not an argument")
        elif found[1] or found[2]:
            parts.append("’" if found[1] else re.sub(r"[{}<>']", " ", found[2]))
        else:
            parts.append(f"{{{count}}}" if count and found[0] == "#" else found[0])
        at = found.end()
    return parts, at


def _choice(text: str, head: re.Match[str], count: str, depth: int) -> tuple[Choice, int]:
    if depth > _DEEPEST:
        raise ValueError(f"it is nested over {_DEEPEST} deep")
    choice, at = Choice(head[1], head[2] != "select", {}), head.end()
    while found := _BRANCH.match(text, at):
        key = found[1]
        if key in choice.branches:
            raise ValueError(f"{choice.name} has two branches for {key}")
        if choice.counts and not _PLURAL_KEY.fullmatch(key):
            raise ValueError(f"{key} is not a plural form")
        inner = choice.name if choice.counts else count
        choice.branches[key], at = _message(text, found.end(), inner, depth)
        at += 1
    if not (end := _END.match(text, at)):
        raise ValueError("a brace is not closed, or an apostrophe hides it")
    if "other" not in choice.branches:
        raise ValueError(f"{choice.name} has no branch for other")
    return choice, end.end()
