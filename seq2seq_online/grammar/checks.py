"""What is wrong with a translation, as far as its source can tell."""

from typing import NamedTuple


class Problem(NamedTuple):
    """`breaks` is true if the string would break a program or lose an argument."""

    kind: str
    message: str
    breaks: bool = False

    def __str__(self) -> str:
        return self.message


def problems(
    source: str, translation: str, *, cut: bool = False, max_length: int | None = None
) -> list[Problem]:
    """`cut` says that the model stopped at a limit. `max_length` counts characters."""
    found = []
    if cut:
        found.append(Problem("cut", "It was cut at a length limit.", True))
    if max_length is not None and len(translation) > max_length:
        message = f"It has {len(translation)} characters, and there is room for {max_length}."
        found.append(Problem("length", message))
    return found
