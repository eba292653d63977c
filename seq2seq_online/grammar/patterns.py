"""What counts as a protected span, in RE2's syntax. docs/text.md lists it for users."""

from collections.abc import Sequence

from seq2seq_online.grammar.placeholders import COUNT, IN_TURN, PLACEHOLDERS

SPACE = r"\t-\r\x1c-\x1f\x{85}\p{Z}"  # for a character class: what Python's `str.strip` removes
# Scripts in which a tag or a number stands against a letter as a matter of course.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\x{30fc}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD_CHARACTER = rf"[^\p{{P}}\p{{S}}\p{{Z}}\p{{C}}{UNSPACED}]"

_TEMPLATE = r"\{%[^%]*%\}|\{\{[^{}]*\}\}"  # which may hold quotation marks of its own
_QUOTED = "|".join(f"{mark}(?:{_TEMPLATE}|[^{mark}])*{mark}" for mark in "\"'")
_ATTRIBUTE = rf"""\s+[^\s<>"'=]+(?:\s*=\s*(?:{_QUOTED}|[^\s<>"']+))?"""
_CDATA = r"<!\[CDATA\[|\]\]>"
ELEMENT = rf"</?(?:[A-Za-z][\w:.-]*(?:{_ATTRIBUTE})*\s*|\d+)/?>"
TAG = rf"{ELEMENT}|{_CDATA}|<!--(?s:.*?)-->|<[?!][^<>]*>"
# These end a line as surely as a line break does.
_BLOCKS = "br|p|div|li|ul|ol|dl|dt|dd|h[1-6]|hr|table|tr|td|th"
BLOCK_TAG = rf"(?i:</?(?:{_BLOCKS})(?:[\s/](?s:.*))?>)|{_CDATA}"
SPACE_ENTITY = "&(?:nbsp|ensp|emsp|thinsp|#160|#[xX]0*[Aa]0);"

_SYMBOL = r"[\p{So}•]|[^\P{Sc}$]|[^\P{Sm}\x00-\x7f]"
_EMOJI_PART = r"[\x{200d}\x{fe0f}\x{1f3fb}-\x{1f3ff}\x{e0020}-\x{e007f}]"
EMOJI = rf"(?:[\x{{2600}}-\x{{27bf}}\x{{1f000}}-\x{{1faff}}]{_EMOJI_PART}*)+"
_IN_ADDRESS = rf"""[^{SPACE}<>"()\x{{3001}}\x{{3002}}]"""
_BRACKETED = rf"\({_IN_ADDRESS}*\)"
_ADDRESS_END = rf"(?:[^{SPACE}<>\p{{P}}{UNSPACED}]|[/_#&%-]|{_BRACKETED})"
_CODE_TAIL = r"[A-Za-z0-9]*(?:[-_.][A-Za-z]*\d[A-Za-z0-9]*|[-_][A-Z]+\b)*"
_VALUES = (
    r"[\x00-\x08\x0e-\x1b]",  # control characters, some of which stand for spans in the model
    r"&(?:[A-Za-z][A-Za-z0-9]*|#\d+|#[xX][0-9A-Fa-f]+);",
    *PLACEHOLDERS,
    r"`[^`\n]+`|\B--[a-z][\w-]*\w",
    r"\B(?:~|\.\.?)?(?:/[\w.-]*\w){2,}\b/?|\b[A-Z]:\\[\w\\.-]*\w",  # paths
    rf"(?:{_SYMBOL}){_EMOJI_PART}*",
    rf"\b(?:[A-Za-z][A-Za-z0-9+]*://|www\.|mailto:)(?:{_IN_ADDRESS}|{_BRACKETED})*{_ADDRESS_END}",
    rf"(?:{WORD_CHARACTER}|[._%+-])+@(?:{WORD_CHARACTER}|-)+(?:\.(?:{WORD_CHARACTER}|-)+)+",
    rf"\b(?:(?:[A-Z]+[-_])*[A-Z]+[-_]?\d|[A-Z]{{2,}}[a-z]\d){_CODE_TAIL}",  # KX-40b, F5, IPv6
    rf"\b[a-z]{{1,3}}\d{_CODE_TAIL}|#[0-9A-Fa-f]{{6}}\b",  # x86_64, sha256, #ff00aa
    rf"\b\d+-?[A-Z]+(?:\d{_CODE_TAIL})?\b",  # 3D, 4X4, 12-AB
    r"\p{Nd}+(?:(?:[.,:/-]|%[-–/])\p{Nd}+)*",
)
_SIGN = r"\B[-+]+"  # but not the hyphen of "MP-3"
# Symbols only. A unit in words is translated, and so is "in".
UNITS = (
    r"[%‰$]|[kKMGTP]i?[Bb](?:it|ps)?(?:/s)?|bps|[kMG]?Hz|km/h|m/s|mph|[kcdmµμn]?m[²³]?|[kmµμ]?g"
    r"|[cdm]?[lL]|[mµμn]s|min|h|[kMG]?Wh?|[km]?V|m?Ah|mA|[kMh]?Pa|dB|[CFK]|px|pt|dpi|ppi|r?em|ft"
    r"|mi|yd|lbs?|oz|psi|rpm|fps|USD|EUR|GBP|JPY|CHF|CNY|CAD|AUD"
)
# Each splits the text after or before a number in two. "1990s" is not a count of seconds.
UNIT_AND_REST = rf"(?s)^(?:(\p{{Zs}}?(?:{UNITS})|\p{{Zs}}s)([^\pL\pM'’].*|$)|(.*))$"
REST_AND_SIGN = rf"(?s)^(.*?)((?:{_SIGN})?[$<>~]\p{{Zs}}?)?$"
# Each matches a whole span. They choose the number that a pretrained model is shown for it.
_AMOUNT = rf"[-+~<>\p{{Sc}}\p{{Zs}}]*(?:NUMBER)(?:\p{{Zs}}?(?:{UNITS}|s|°[CF]?|\p{{Sc}}))?"
SMALL_AMOUNT = _AMOUNT.replace("NUMBER", r"([1-9]?\d)(?:[:/-]\d+)*")
YEAR = r"(?:1[5-9]|20)\d\d(?:[/-]\d+)?"
ANY_AMOUNT = _AMOUNT.replace("NUMBER", rf"\d[\d.,:/-]*|{COUNT}")
# Matches a span that holds a placeholder which takes the next argument, whichever that is.
POSITIONAL = rf"(?s:.*(?:{IN_TURN}).*)"


def span_pattern(extra: Sequence[str] = ()) -> str:
    """Values that touch each other, as in `%d%%`, are one span. `extra` patterns come first."""
    values = "|".join(f"(?:{pattern})" for pattern in (*extra, *_VALUES))
    own = "".join(f"(?:{pattern})|" for pattern in extra)
    return f"{own}{TAG}|(?:{_SIGN})?(?:{values})+"
