"""What counts as a protected span, in RE2's syntax. docs/text.md lists it for users.

Where several patterns match at one place, the first wins. `\\b` and `\\w` know only ASCII.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby

from seq2seq_online.grammar.labels import NO_LABEL
from seq2seq_online.grammar.placeholders import COUNT, IN_TURN, PLACEHOLDERS, TERMINAL_CODE

SPACE = r"\t-\r\x1c-\x1f\x{85}\p{Z}"  # for a character class: what Python's `str.strip` removes
# Scripts in which a tag or a number stands against a letter as a matter of course.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\x{30fc}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD_CHARACTER = rf"[^\p{{P}}\p{{S}}\p{{Z}}\p{{C}}{UNSPACED}]"


def _any(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


def nested(opener: str, other: str, closer: str, depth: int) -> str:
    """Any run of `other`, and of pairs round such runs. RE2 cannot count, so there is a `depth`."""
    return f"(?:{other}|{opener}" * depth + f"(?:{other})*" + f"{closer})*" * depth


# Tags.

_TEMPLATE = r"\{%[^%]*%\}|\{\{[^{}]*\}\}"  # which may hold quotation marks of its own
_QUOTED = "|".join(f"{mark}(?:{_TEMPLATE}|[^{mark}])*{mark}" for mark in "\"'")
_ATTRIBUTE = rf"""\s+[^\s<>"'=]+(?:\s*=\s*(?:{_QUOTED}|[^\s<>"']+))?"""
_CDATA = r"<!\[CDATA\[|\]\]>"
_BBCODE = rf"\[/?{_any('b i u s url color quote img size center')}(?:=[^\[\]]*)?\]"
ELEMENT = rf"</?(?:[A-Za-z][\w:.-]*(?:{_ATTRIBUTE})*\s*|\d+)/?>|{_BBCODE}"
MARKUP_TAG = rf"{ELEMENT}|{_CDATA}|<!--(?s:.*?)-->|<[?!][^<>]*>"
ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]*|#\d+|#[xX][0-9A-Fa-f]+);"
SPACE_ENTITY = "&(?:nbsp|ensp|emsp|thinsp|#160|#[xX]0*[Aa]0);"

# Markdown and reST. Whether a DELIMITER opens or closes depends on what is round it.

_ROLE = r"(?::[a-z][\w:+-]*:|\{[a-z:]+\})"
_TARGET = r" ?<[^<>`\s]+>`_{0,2}"
BACKTICK = rf"(?:{_ROLE})?`|{_TARGET}"
DELIMITER = rf"\*+|_+|~~|{BACKTICK}"
LINK_START = r"!?\["
LINK_END = rf"\](?:\({nested('[(]', '[^()]', '[)]', 1)}\)|\[[^\[\]]+\])?"
MARKUP = f"{DELIMITER}|{LINK_START}|{LINK_END}"

# An ICU message, as in `{n, plural, one {# file} other {# files}}`.

SELECTOR_HEAD = r"\s*[^\s{},]+\s*,\s*(?:plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?"
BRANCH_KEY = r"=?[\w.-]+"
SELECTOR_START = rf"\{{{SELECTOR_HEAD}\s*{BRANCH_KEY}\s*\{{"
SELECTOR = rf"{SELECTOR_START}|\}}\s*{BRANCH_KEY}\s*\{{|\}}\s*\}}"

# These end a line as surely as a line break does.

_LINE_ESCAPE = r"\\[nrt]"
_SEPARATOR = r";;|\|+"  # of file filters, a table's cells, or plural forms
_BLOCKS = _any("br p div li ul ol dl dt dd h[1-6] hr table tr td th")
_BREAK = f"{SELECTOR}|{_LINE_ESCAPE}|{_SEPARATOR}"
BLOCK_TAG = rf"(?i:</?{_BLOCKS}(?:[\s/][^>]*)?>)|{_CDATA}|{_BREAK}"
TAG = f"{MARKUP_TAG}|{_BREAK}|{MARKUP}"
ESCAPE = r"""\\(?:u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}|x[0-9A-Fa-f]{2}|[0-7]{1,3}|[!-&(-~])"""

# What a program reads, and so must stay as it is, though it has words or tags in it.

_CODE_ELEMENTS = (
    "code kbd samp tt var pre script style codeph filename literal command function xliff:g ex"
)
_KEPT = r"""(?:translate\s*=\s*["']?no\b|class\s*=\s*["'][^"'<>]*\bnotranslate\b)"""
_CONTENTS = nested("<[^/<>][^<>]*>", "[^<]|<[^<>]*/>|<(?:br|img|hr)[^<>]*>", "</[^<>]*>", 3)
_MODIFIER = "(?i:ctrl|control|shift|alt|altgr|cmd|command|meta|super|option|win|cmdorctrl|primary)"
_KEY = _any(
    r"F\d\d? Enter Return Tab Space(?:bar)? Esc(?:ape)? Del(?:ete)? Ins(?:ert)? Back[Ss]pace Home "
    r"End Page\s?(?:Up|Down) Pg(?:Up|Dn|Down) Up Down Left Right Plus Minus [A-Za-z0-9]"
)
_DIRECTIVE = _any(r"code(?:-block)? image figure (?:literal)?include highlight auto\w+")
_CODE = (
    *(rf"(?is:<{name}(?:\s[^<>]*[^<>/])?>.*?</{name}>)" for name in _CODE_ELEMENTS.split()),
    rf"<\w+\s(?:[^<>]*\s)?{_KEPT}(?:[^<>]*[^<>/])?>{_CONTENTS}</\w+>|\[code\](?s:.*?)\[/code\]",
    rf"(?:<{_MODIFIER}>)+\w+",  # GTK's shortcuts
    r"<(?:[a-z]+://|[\w.+-]+@)[^<>\s]+>",
    rf"(?s:```.*?```|~~~.*?~~~)|``.+?``|`[^`'\n]+'\B|(?:{_ROLE})?`[^`\n]+`_{{0,2}}",
    r"(?m:^ *\[[^\[\]\n]+\]: +\S*[/.#]\S+.*)|\[\[[^\[\]]+\]\]|\[[^\[\]]+\]\[\]",
    r"\[(?:[ xX]|\^[^\[\]\s]+|![A-Z]+|[A-Z]{2,3}|[yYnN]/[yYnN])\]|\[[^\[\]\s]+\]_\B",
    r"[\[\]]-?(?:\d+|Inf), ?\+?(?:\d+|Inf|\*)[\[\]]",  # the counts that a plural form is for
    rf"(?m:^ *\.\. (?:_[^:\n]+:|{_DIRECTIVE}::).*|^ *:\w+(?: [\w.*]+)*:(?: |$)|^!!! \w+)",
    r"\B:[a-z_]+:\B",
    r"\B\|[A-Za-z][\w-]*\|\B|(?m:^ *\.\. [\w|: -]+::)|'[{}#]+'",
)
_GLOB = r"(?:[\w-]*\*\.[\w*.]*[\w*]|\*)"
FILE_FILTER = rf"\((?:[\w.-]+[ ;,]+)*{_GLOB}(?:[ ;,]+(?:{_GLOB}|[\w.-]+))*\)"
_EXTENSION = _any(
    "txt md rst html? css js json xml ya?ml csv pdf png jpe?g gif svg zip gz exe dll py po pot "
    "docx? xlsx? od[tsp] log ini conf desktop git(?:ignore)? env htaccess"
)
_DATE_PART = _any(r"y{2,4} Y{2,4} M{2,4} d{2,4} DD E{3,4} HH hh")
_ANY_DATE_PART = rf"(?:{_DATE_PART}|mm|ss|SSS|Do|tt|AP|[MdDEHhyaAzZ])"
_DATE_GAP = "(?:[./:-]|[.,]? | ?'[^']{1,4}' ?)"
_MEDIA = _any("text image audio video application multipart")
_NAMES_IN_CODE = (
    rf"{FILE_FILTER}|[\w-]*\*\.[a-z0-9*][\w*]*|\.{_EXTENSION}\b",
    r"\B(?:~|\.\.?)?(?:/[\w.-]*\w){2,}\b/?|\B(?:~|\.\.?)/[\w.-]*\w/?",
    r"(?:\b[A-Z]:|\\\\[\w.-]+)\\[\w\\.-]*\w",
    rf"\b(?:[\w.-]+/)+[\w.-]*\.[a-z]\w*|\b{_MEDIA}/(?:plain|html|json|xml|png|jpeg|x-[\w.+-]*\w)\b",
    r"\B--[a-z][\w-]*\w(?:=[\w,.-]*\w)?|\B-[A-Za-z]\b|#[A-Za-z]{3}\w*",
    rf"\b(?:{_MODIFIER}(?:-| ?\+ ?))+(?:{_KEY}\b|[-+=/\[\]]\B)",
    rf"\b(?:{_ANY_DATE_PART}{_DATE_GAP})*{_DATE_PART}(?:{_DATE_GAP}{_ANY_DATE_PART})+\b",
    rf"\b(?:{_ANY_DATE_PART}{_DATE_GAP})+{_DATE_PART}\b|\b(?:yyyy|YYYY|MMM){_ANY_DATE_PART}*\b",
    r"\b[Hh]:mm(?::ss)?(?: (?:a|A|AP|tt))?\b|\bmm:ss\b",
    r"\b[A-Za-z_][\w-]*\w(?:(?:\.[A-Za-z][\w-]*\w){2,}|(?:\.[\w-]+)*\.[a-z]\w*)(?:\(\))?",
    r"\b\w+(?:::\w+)+(?:\(\))?|\b\w+\(\)|\b[a-z][\w-]*=[\w.-]*\w",
    r"\b_*[A-Za-z][A-Za-z0-9]*(?:_+[A-Za-z0-9]+)+|\b[A-Z]?[a-z]+[A-Z][A-Za-z0-9]*",
    NO_LABEL,
    r"\b[A-Z]+&[A-Z]+\b|\b[CF]#\B",
)
# Only as a whole string: a setting, a key, a pattern, or PHP's way of writing a date.
_WHOLE_STRINGS = (
    r"^(?:(?:default:)?(?i:ltr|rtl)|true|false|null|translator-credits)$",
    r"^[a-z]{2,3}-[A-Z][A-Za-z]{1,3}$|^[A-Za-z][\w-]+(?:[.:]\w[\w-]*)+$|^E{3,4}$|^\^\S+\$$",
    r"^[A-Za-z](?:[ ,./:-]+[A-Za-z])+$",
)

# Other values.

_SYMBOL = r"[\p{So}•]|[^\P{Sc}$]|[^\P{Sm}\x00-\x7f]"
_EMOJI_PART = r"[\x{200d}\x{fe0f}\x{1f3fb}-\x{1f3ff}\x{e0020}-\x{e007f}]"
EMOJI = rf"(?:[\x{{2600}}-\x{{27bf}}\x{{1f000}}-\x{{1faff}}]{_EMOJI_PART}*)+"
_IN_ADDRESS = rf"""[^{SPACE}<>"()\[\]\\\x{{3001}}\x{{3002}}]"""
_BRACKETED = rf"\({_IN_ADDRESS}*\)|\[{_IN_ADDRESS}*\]"
_ADDRESS_END = rf"(?:[^{SPACE}<>\p{{P}}{UNSPACED}]|[/_#&%-]|{_BRACKETED})"
_CODE_TAIL = r"[A-Za-z0-9]*(?:[-_.][A-Za-z]*\d[A-Za-z0-9]*|[-_][A-Z]+\b)*"
NUMBER = r"\p{Nd}+(?:(?:[.,:/*-]|%[-–/])\p{Nd}+|[\xa0\x{202f}’]\d{3}\b)*"
_VALUES = (
    TERMINAL_CODE,
    r"&lt;/?[A-Za-z][^&<>]*(?:&gt;|>)",  # an escaped tag
    r"(?:\b_|\B&)(?:\d+|%[sd\d])",  # a menu mark that is on no word
    # Control characters, some of which stand for spans in the model, and marks of direction.
    r"[\x00-\x08\x0e-\x1b\x{202a}-\x{202e}\x{2066}-\x{2069}]",
    ENTITY,
    *PLACEHOLDERS,
    rf"(?:{_SYMBOL}){_EMOJI_PART}*",
    rf"\b(?:[A-Za-z][A-Za-z0-9+]*://|www\.|mailto:)(?:{_IN_ADDRESS}|{_BRACKETED})*{_ADDRESS_END}",
    rf"(?:{WORD_CHARACTER}|[.%+-])(?:{WORD_CHARACTER}|[._%+-])*"
    rf"@(?:{WORD_CHARACTER}|-)+(?:\.(?:{WORD_CHARACTER}|-)+)+",
    *_NAMES_IN_CODE,
    rf"\b(?:(?:[A-Z]+[-_])*[A-Z]+[-_]?\d|[A-Z]{{2,}}[a-z]\d){_CODE_TAIL}",  # KX-40b, F5, IPv6
    rf"\b[a-z]{{1,3}}\d{_CODE_TAIL}|#[0-9A-Fa-f]{{6}}\b",  # x86, sha256, #ff00aa
    rf"\b\d+-?[A-Z]+(?:\d{_CODE_TAIL})?\b",  # 3D, 4X4, 12-AB
    NUMBER,
    "#",  # the count, in an ICU message
)
_SIGN = r"\B[-+]+"  # but not the hyphen of "MP-3"

# RE2 cannot look round a match. So these take in the text that tells what the span is, and give
# it back: their groups are, in turn, text, a span, text and a span.

_NAME = r"[A-ZÀ-ÞĀ-ɏ][A-Za-zÀ-ɏ'’-]*[A-Za-zÀ-ɏ]"
_PARTICLE = _any("van von de del da di der den la bin al")
_FULL_NAME = rf"{_NAME}(?: (?:{_PARTICLE} |[A-Z]\. )*{_NAME})"
_MADE = _any(
    "creat writt develop design translat maintain author contribut sign upload post submitt "
    "report review edit modifi shar made approv"
)
_BEFORE_NAME = rf"\b(?:(?i:{_MADE}(?:e[dn])? by|thanks to|author:|dear|hello,?|hi,?)) "
_TITLE = r"\b(?:Mr|Mrs|Ms|Dr|Prof)\.? "
_BEFORE_COMMAND = _any(
    "run running use using try type execute see call command option key keyword flag attribute "
    "parameter argument field property value variable function setting"
)
_COMMAND = "|".join(rf"{a}[a-z][a-z0-9 _./=:-]+{b}" for a, b in zip("'\"‘", "'\"’", strict=True))
_LINK_TEXT = r"[^`<>%{}$&\\*_\[\]\n]*[^`<>%{}$&\\*_\[\]\s]"
APOSTROPHE_ENTITY = "&(?:apos|rsquo|#0?39|#x27|#8217);"
IN_CONTEXT = (
    rf"({_BEFORE_NAME})({_FULL_NAME}{{1,3}})()()",
    rf"({_TITLE})({_FULL_NAME}{{0,2}})()()",
    rf"(\b(?i:{_BEFORE_COMMAND}):? )({_COMMAND})()()",
    rf"([A-Za-z]{APOSTROPHE_ENTITY}[a-z])()()()",  # as in "Don&apos;t", which is only text
    r"(::[ \t]*\n\n)((?:[ \t]+\S.*\n*)*[ \t]+\S.*)()()",  # reST's block of code
    r"()(%s)([a-z]{2}[A-Za-z ,'-]*)(%s\b)",  # PHP's way to mark a link: "see %sour manual%s"
    rf"()({_ROLE}`)({_LINK_TEXT})({_TARGET})",
    rf"()(`)({_LINK_TEXT})( ?<[^<>`\s]+>`__?)",  # without an underscore it is Markdown's code
    rf"()(:(?:guilabel|dfn|abbr):`)({_LINK_TEXT})(`)",
)

# Symbols only. A unit in words is translated, and so is "in".
UNITS = (
    r"[%‰$]|[kKMGTP]i?[Bb](?:it|ps)?(?:/s)?|bps|[kMG]?Hz|km/h|m/s|mph|[kcdmµμn]?m[²³]?|[kmµμ]?g"
    r"|[cdm]?[lL]|[mµμn]s|min|h|[kMG]?Wh?|[km]?V|m?Ah|mA|[kMh]?Pa|dB|[CFK]|px|pt|dpi|ppi|r?em|ft"
    r"|mi|yd|lbs?|oz|psi|rpm|fps|USD|EUR|GBP|JPY|CHF|CNY|CAD|AUD"
)
# Each splits the text after or before a number in two. "1990s" is not a count of seconds.
UNIT_AND_REST = rf"(?s)^(?:(\p{{Zs}}?(?:{UNITS})|\p{{Zs}}s)([^\pL\pM'’].*|$)|(.*))$"
REST_AND_SIGN = rf"(?s)^(.*?)((?:{_SIGN})?[$<>~]\p{{Zs}}?)?$"
# Each matches a whole span. They choose the hint that a model is given for it.
AMOUNT = rf"[-+~<>\p{{Sc}}\p{{Zs}}]*(?:NUMBER)(?:\p{{Zs}}?(?:{UNITS}|s|°[CF]?|\p{{Sc}}))?"
SMALL_AMOUNT = AMOUNT.replace("NUMBER", r"([1-9]?\d)(?:[:/-]\d+)*")
YEAR = r"(?:1[5-9]|20)\d\d(?:[/-]\d+)?"
ANY_COUNT = f"#|{COUNT}"
ANY_AMOUNT = AMOUNT.replace("NUMBER", rf"\d[\d.,:/\xa0\x{{202f}}’-]*|{ANY_COUNT}")
# Matches a span whose place among its like must not change.
POSITIONAL = rf"(?s:.*(?:{IN_TURN}|{TERMINAL_CODE}|&lt;.).*)|{_BREAK}"


def unreadable_words(readable: Iterable[str]) -> str:
    """Matches a word with a letter that is neither ASCII nor `readable`."""
    codes = sorted({ord(c) for letter in readable for c in {letter, letter.upper()[0]}})
    runs = (list(run) for _, run in groupby(enumerate(codes), lambda each: each[1] - each[0]))
    listed = "".join(rf"\x{{{run[0][1]:x}}}-\x{{{run[-1][1]:x}}}" for run in runs)
    letter = rf"(?:[^\P{{L}}{UNSPACED}]|\pM)"
    return rf"(?:{letter}*[^\P{{L}}A-Za-zʼﬀﬁﬂ{listed}])+{letter}*"


def span_pattern(first: Sequence[str] = (), last: Sequence[str] = ()) -> str:
    """Matches one span, or one of IN_CONTEXT. `first` patterns outrank ours, and `last` yield."""
    values = "|".join(f"(?:{pattern})" for pattern in _VALUES)
    signed = f"(?:{_SIGN})?(?:{values})"
    ours = (*_WHOLE_STRINGS, *IN_CONTEXT, *_CODE, MARKUP_TAG, SELECTOR, _LINE_ESCAPE, signed)
    ours += (ESCAPE, _SEPARATOR, MARKUP)
    return "|".join(f"(?:{pattern})" for pattern in (*first, *ours, *last))
