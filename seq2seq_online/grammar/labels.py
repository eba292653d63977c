"""A label's menu mark, as in `&Save` or `P_roperties`, and its ending, as in `Open…`.

An underscore inside a small word may as well be part of a name, like `file_name`. In doubt it is
taken for that, which leaves a word untranslated but breaks nothing.
"""

MARKS = "&_~"
ENDING = r"(?:\. ?\. ?\.|…\.?|[:：]+)"

_START = r"""(?:<[^<>]*>|[("'“\[])*(?:\pL+[-/])?"""  # of the marked word
_END = r"""(?:[ \t,:!?)"'’”…<%{/(\\-]|\.(?:[ .]|$)|$)"""  # and what must follow it
_WORDS = r"(?:[^\s`]+ +)*"
_REST = {
    "&": r"(?:[^&\n]|&&|& |&#?\w+;)*",
    "_": r"(?:[^_`\n]|__|[a-z]_[a-z])*",
    "~": r"[^~\n]*",
}
_NO_SENTENCE = r"(?:[^_`\n.]|\.\.\.|[a-z]_[a-z])*"
# Two or three letters before an underscore, but not those that begin names: `is_set`, `max_size`.
_SYLLABLE = (
    r"(?:[b-df-hj-np-tv-z]{1,2}[aeiou]|[b-df-hj-np-tv-z]|[a-z]{2,}[aeiou]{2}|[aeiou][b-dfglmpr]?)"
)


def _label(mark: str, before: str, after: str, rest: str | None = None) -> str:
    """The text before the mark is a pattern's only group."""
    return rf"({before}){mark}{after}{_END}{_REST[mark] if rest is None else rest}"


# Each matches a whole label that has that mark.
LABELS = {
    "&": (
        _label("&", _WORDS + _START, r"\pL[\pL\d]*"),
        _label("&", rf"{_WORDS}{_START}\pL+", r"\p{Ll}+"),
        _label("&", "O", "K"),
    ),
    "_": (
        _label("_", _START, r"\pL[\pL\d]*"),
        _label("_", _WORDS + _START, r"\p{Lu}\pL*"),
        _label("_", rf"{_WORDS}{_START}\p{{Lu}}\p{{Ll}}*", r"\p{Ll}+"),
        _label("_", rf"\p{{Lu}}{_WORDS}{_START}", r"\p{Ll}+", _NO_SENTENCE),
        _label("_", rf"\p{{Lu}}{_WORDS}{_SYLLABLE}", r"\p{Ll}+", _NO_SENTENCE),
        _label("_", rf"\p{{Lu}}{_WORDS}\p{{Ll}}+", r"(?:[a-mo-su-w]|[b-df-hj-np-tv-z]{2}\p{Ll}*)"),
        _label("_", "O", "K"),
    ),
    "~": (
        _label("~", _START, r"\pL\pL+"),
        _label("~", rf"\p{{Lu}}{_WORDS}{_START}", r"\pL\pL+"),  # "~a" is Lisp's
        _label("~", rf"\p{{Lu}}(?:{_WORDS}\pL+)?", r"\pL+"),
    ),
}
NO_LABEL = r"\b_(?:id|rev|blank|self|top|parent)\b|\b(?:to|no|my|do)_[a-z]\w*"  # names in code
# Where a script has no such letter, the mark follows in brackets: `保存(&S)`.
APPENDED = rf" ?[(（]([{MARKS}])([A-Za-z0-9])[)）]"
# In a translation of a label that has one, any mark before a letter is its own.
IN_TRANSLATION = {
    "&": r"(^|[^&])&([\pL\d][\pL\pM\d]*(?:[^\pL\pM\d;]|$))",
    "_": r"""((?:^|[\s'’("«“¿¡>/-])[\pL\pM]*)_([\pL\d][\pL\pM\d]*(?:[^\pL\pM\d_}]|$))""",
    "~": r"(^|[^~])~(\pL)",
}
