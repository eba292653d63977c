"""What counts as a protected span, in RE2's syntax. docs/text.md lists it for users."""

from collections.abc import Sequence

SPACE = r"\t-\r\x1c-\x1f\x{85}\p{Z}"  # for a character class: what Python's `str.strip` removes
# Scripts in which a tag or a number stands against a letter as a matter of course.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\x{30fc}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD_CHARACTER = rf"[^\p{{P}}\p{{S}}\p{{Z}}\p{{C}}{UNSPACED}]"

_ATTRIBUTE = r"""\s+[^\s<>"'=]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>"']+))?"""
ELEMENT = rf"</?(?:[A-Za-z][\w:.-]*(?:{_ATTRIBUTE})*\s*|\d+)/?>"
TAG = rf"{ELEMENT}|<!--(?s:.*?)-->|<[?!][^<>]*>"
# These end a line as surely as a line break does.
BLOCK_TAG = r"(?i:</?(?:br|p|div|li|ul|ol|dl|dt|dd|h[1-6]|hr|table|tr|td|th)(?:[\s/](?s:.*))?>)"

_LAYOUT = r"[-+#0]*(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?)?)?"
_CONVERSION = r"(?:(?:hh|ll|[hlLjztq])[diouxXeEfFgGaAcsn]|[A-Za-z@]|<PRI\w+>)"
_IN_ADDRESS = rf"""[^{SPACE}<>"()\x{{3001}}\x{{3002}}]"""
_BRACKETED = rf"\({_IN_ADDRESS}*\)"
_ADDRESS_END = rf"(?:[^{SPACE}<>\p{{P}}{UNSPACED}]|[/_#&%-]|{_BRACKETED})"
_CODE_TAIL = r"[A-Za-z0-9]*(?:[-_.][A-Za-z]*\d[A-Za-z0-9]*|[-_][A-Z]+\b)*"
_VALUES = (
    r"[\x00-\x08\x0e-\x1b]",  # control characters, some of which stand for spans in the model
    r"&(?:[A-Za-z][A-Za-z0-9]*|#\d+|#[xX][0-9A-Fa-f]+);",
    r"%%|%[A-Z][A-Z_]{2,}\b%?|%L\d+",
    rf"%(?:\d+\$|\([^()]*\)|<\w+>)?{_LAYOUT}{_CONVERSION}|%\d+",
    r"[$%#]?\{\{[^{}]*\}\}|[$%#]?\{(?:[^{}]|\{[^{}\s]*\})*\}|\$[A-Za-z_]\w*",
    r"\[X\d+X\]",
    rf"\b(?:[A-Za-z][A-Za-z0-9+]*://|www\.|mailto:)(?:{_IN_ADDRESS}|{_BRACKETED})*{_ADDRESS_END}",
    rf"(?:{WORD_CHARACTER}|[._%+-])+@(?:{WORD_CHARACTER}|-)+(?:\.(?:{WORD_CHARACTER}|-)+)+",
    rf"\b(?:(?:[A-Z]+[-_])*[A-Z]+[-_]?\d|[a-z]\d){_CODE_TAIL}",  # KX-40b, F5, x86_64
    rf"\b\d+[A-Z]+(?:\d{_CODE_TAIL})?\b",  # 3D, 4X4
    r"\p{Nd}+(?:[.,:/-]\p{Nd}+)+|\p{Nd}{2,}",
)
# Matches a span that holds a placeholder which takes the next argument, whichever that is.
POSITIONAL = rf"(?s:.*(?:%{_LAYOUT}{_CONVERSION}|\{{(?:[:!][^{{}}]*)?\}}).*)"


def span_pattern(extra: Sequence[str] = ()) -> str:
    """Values that touch each other, as in `%d%%`, are one span. `extra` patterns come first."""
    values = "|".join(f"(?:{pattern})" for pattern in (*extra, *_VALUES))
    own = "".join(f"(?:{pattern})|" for pattern in extra)
    return f"{own}{TAG}|(?:{values})+"
