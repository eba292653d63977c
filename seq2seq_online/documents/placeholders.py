"""Checking that a translation keeps its source's format placeholders and markup."""

import re
from collections import Counter
from collections.abc import Iterable

_PLACEHOLDER = r"""
    %% | \{\{(?![^{}]*\}\}) | \$\$ | %L\d+
  | %(?:\d+\$|\([^()]*\)|<\w+>(?=[-+\#\d.]*[a-z]))?     # printf: the argument,
      [-+\#0]*(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?)?)?   # the layout
      (?:(?:hh|ll|[hlLjztq])?[A-Za-z@]|<PRI\w+>)        # and the type
  | %[1-9](?!\d)                                        # Qt
  | [%$]?\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}       # braces, nested as in ICU plurals
  | \$[A-Za-z_]\w* | \[X\d+X\]
  | </?[A-Za-z][^<>]*> | &(?:[A-Za-z]\w*|\#\w+);
"""
_NAMED = re.compile(r"%(?:\d+\$|[({%]|<(?!PRI)|L?\d$)")  # may move, as opposed to a plain %s
_TAG = re.compile(r"<(/?)([A-Za-z][^\s<>/]*)[^<>]*(?<!/)>")

# The characters that start a directive, by gettext's flag. Other formats get all of them.
_SIGILS = {
    **dict.fromkeys(["c", "objc", "python", "php", "perl", "javascript", "qt", "kde"], "%"),
    **dict.fromkeys(["python-brace", "perl-brace", "csharp", "c++", "rust"], "{}"),
    "java": "{}'",
    "sh": "$",
}
_ALL_SIGILS = "%{}$~<&"


def sigils_of(flags: Iterable[str]) -> str:
    """The characters that are special in a PO entry with these flags."""
    formats = [flag.removesuffix("-format") for flag in flags if flag.endswith("-format")]
    return "".join(_SIGILS.get(name, _ALL_SIGILS) for name in formats if not name.startswith("no-"))


def placeholders(text: str, sigils: str = "") -> list[str]:
    """A sigil outside any known placeholder is taken for one, up to the end of the next word."""
    stray = rf"| [{re.escape(sigils)}](?:\([^()]*\))?[^A-Za-z]*\S*" if sigils else ""
    return re.findall(_PLACEHOLDER + stray, text, re.VERBOSE | re.ASCII)


def intact(source: str, translation: str, sigils: str = "") -> bool:
    """Whether the same placeholders are there, unnumbered ones in order and tags still nested."""
    before, after = placeholders(source, sigils), placeholders(translation, sigils)
    return (
        Counter(before) == Counter(after)
        and by_position(before) == by_position(after)
        and (_nested(after) or not _nested(before))
    )


def by_position(found: list[str]) -> list[str]:
    """The placeholders that take their arguments in turn."""
    return [item for item in found if item[0] in "%~" and not _NAMED.match(item)]


def _nested(found: list[str]) -> bool:
    tags = [tag.groups() for tag in map(_TAG.fullmatch, found) if tag]
    closed = {name for slash, name in tags if slash}  # leaves out HTML's <br>
    stack = []
    for slash, name in tags:
        if not slash and name in closed:
            stack.append(name)
        elif slash and (not stack or stack.pop() != name):
            return False
    return not stack
