"""The little that terms need to know of each language. One that is not listed gets the defaults.

A rule is a pattern and what replaces it. Each list is applied in order.
"""

from typing import NamedTuple

Rules = tuple[tuple[str, str], ...]


def _endings(*rules: tuple[str, str]) -> Rules:
    """Each replaces an ending, where at least three letters come before it."""
    return tuple((rf"^(\pL{{3,}}?)(?:{ending})$", rf"\1{stem}") for ending, stem in rules)


def _heads(links: str, *rules: tuple[str, str]) -> Rules:
    """Each rewrites the end of the first word, and of the second unless that is one of `links`."""
    marked = (r"^([\pL-]+)(?: ([\pL-]+))?( |$)", "\\1\0 \\2\0\\3")
    unmarked = (rf"\x00 (?:({links})\x00|\x00)", "\0 \\1")
    ends = ((f"{ending}\\x00", plural) for ending, plural in rules)
    return marked, unmarked, *ends, (r"\x00| +$", "")


class Language(NamedTuple):
    # What takes a word in lower case to a stem that its inflected forms share.
    stems: Rules = _endings(
        ("[аеиоуыэюяйьіїє]+(?:[мхв]и?|го|му)?|[aeiouyąęáéíóúýěů]+(?:[mnrst]|ch|mi|go|mu|w)?", "")
    )
    # Whether inflection only ever lengthens a word. If so, "color" is no form of the term "colors".
    lengthens: bool = False
    plural: Rules = ()  # of a whole term
    infinitive: str = ""  # matches a term that begins with a verb, and so has no plural
    # Words that go before a noun, and so are written while the model already looks at it.
    articles: str = ""
    elides: bool = False  # as in "l'outil", but "le calque"
    capitalises_nouns: bool = False


_ACCENTS = tuple(zip("áéíóú", "aeiou", strict=True))
_ROMANCE = (*_ACCENTS, ("(ce|z)s?$", "z"), *_endings(("[ãõ][oe]s?", "ao"), ("[aeio]s?|s", "")))
LANGUAGES = {
    "en": Language(
        stems=(
            (r"^(\pL{2,})(?:ies?|y)$", r"\1y"),
            (r"^(\pL+(?:ss|x|z|ch|sh|o))es?$", r"\1"),
            (r"^(\pL{3,}u)s(?:es)?$|^(\pL{2,}[^s])s$", r"\1\2"),
        ),
        lengthens=True,
        plural=((r"([^aeiou])y$", r"\1ie"), ("(s|x|z|ch|sh)$", r"\1e"), (r"(\pL)$", r"\1s")),
        articles="a an the of to in on for",
    ),
    "fr": Language(
        stems=_endings(("aux|ales?", "al"), ("ves?|fs", "f"), ("e?[sx]|e", "")),
        lengthens=True,
        plural=_heads(
            "de|du|des|à|au|aux|en|par|sur|pour|sans|dans|avec|un|une|le|la|les|et|vers",
            *(("al", "aux"), ("(eau|eu)", r"\1x"), (r"([^sxz\p{Lu}])", r"\1s")),
        ),
        infinitive=r"(?:\pL*[^iy]er|\pL+ir|\pL+dre)(?: .*)?",
        articles="le la les l un une de du des d au aux à ce cet cette ces en par votre vos son sa",
        elides=True,
    ),
    "es": Language(
        stems=_ROMANCE,
        lengthens=True,
        plural=_heads(
            "de|del|a|al|en|por|para|sin|con|un|una|el|la|los|las|y",
            *(("ón", "ones"), ("z", "ces"), ("([aeiouáéóú])", r"\1s"), ("([dljnrí])", r"\1es")),
        ),
        infinitive=r"\pL+[aei]r(?:se)?(?: .*)?",
        articles="el la los las un una de del al a este esta estos estas en por su sus",
    ),
    "pt": Language(_ROMANCE, articles="o a os as um uma de do da dos das no na em ao"),
    "it": Language(_ROMANCE, articles="il lo la i gli le l un una di del della nel", elides=True),
    "de": Language(
        stems=(*zip("äöü", "aou", strict=True), *_endings(("e[mnrs]?n?|[ns]", ""))),
        lengthens=True,
        articles="der die das den dem des ein eine einen einem einer im zum zur von",
        capitalises_nouns=True,
    ),
}
