"""The placeholders of programming languages and frameworks, in RE2's syntax.

RE2 cannot look ahead, so `%shere%s` is read as `%shere` and `%s`. That is safe: values that touch
move as one.
"""

_WIDTH = r"(?:\d+|\*(?:\d+\$|\[\d+\])?)"
_PRECISION = rf"\.{_WIDTH}?"
_SIZED = r"(?:hh|ll|I64|[hlLjzI])[diouxXeEfFgGaAcsn]|<PRI\w+>"
# Java's dates, strftime's other digits and GCC's quoted arguments have two letters.
_CONVERSION = rf"(?:{_SIZED}|(?:[tTEO]|q[+#]?)[A-Za-z]\b|[A-Za-z@])"
# Flags count only where they mean something, which leaves "100%-compatible" as text.
# After a bare width, few letters end the directive: Qt's `%1px` is `%1` and a unit.
_FORMAT = (
    rf"(?:[-+#0]*{_WIDTH}?{_PRECISION}(?:{_SIZED}|[diuefgs]|[A-Za-z]\b)"
    rf"|(?:[-+#0]*|'\S){_WIDTH}(?:{_SIZED}|[diufsxX@]|[A-Za-z]\b)|[+#]*{_CONVERSION}"
    rf"|'d|[,']\d*(?:{_PRECISION})?l*[dfiu]\b|[-_^:]l*[A-Za-z]\b)"
)
_BRACES = r"\{(?:[^{}]|" * 5 + r"\{[^{}]*\}" + r")*\}" * 5
_NAME = r"[A-Za-z_]\w*"
_DOTTED = r"\w+(?:[.-]\w+)*"
_LISP = r"\B~[\d,]*t?[ABDFSabdfnpsw]\b|~[\d,]*[:@]+[A-Za-z]\b|~[:@]*[%&{}^]"

# Where several match at one place, the first wins.
PLACEHOLDERS = (
    r"%%|%(?:ll?|z)[diu]\b|%L\d+|%\d+![\w.*#-]+!|%(?:\d+\$)?#@\w+@",  # C, Qt, Windows, Apple
    # Symfony, Windows and Boost. In `%s%.2f` and `%d%%`, one letter is printf's.
    r"%(?:[A-Za-z_][\wÀ-ÿ.-]*[\wÀ-ÿ]|[abehj-rtvwyzN]|\d\d?)%\B",
    # Drupal and LibreOffice. `%dpx` and `%sOpen` are printf's, with a word after them.
    r"%(?:d[aeioru]\w|s[a-z_]{2}|[a-ce-rt-z][a-z_]|[A-Z][a-z]{2})\w*(?:-[a-z]\w*)*",
    r"%[A-Z][A-Z_][A-Z_\d]*\b",
    rf"%(?:\d+\$|\([^()]*\)|\[\d+\])?{_FORMAT}|%\d+:[-\d.]*[a-z]\b|%\d+",  # printf, Pascal, Qt
    # Ruby, Java's previous argument, GCC's quotation, Boost, and names in brackets
    rf"\B%<\w+>{_FORMAT}?|%<\w+>[\d.]*[sdf]\b|\B%<(?:t[A-Za-z]|[sdf])\b|%<(?:[^<>%]|%\w)*%>",
    r"\B%(?:\|[^|\s]+\||\(\w+\)|\[\w+\])",
    rf"{_LISP}|[$%#@]?{_BRACES}|<%(?s:.*?)%>|\[%[^%]+%\]",
    # i18next, make and LibreOffice, then Chrome, shells, PHP and Velocity
    rf"\$t\([^()]*\)|\$\({_DOTTED}\)|\$\[\w+\]|\${_NAME}(?:\$\B|(?:(?:\.|->)[a-z_]\w*)*)",
    r"\B@(?:\.\w+)?:(?:\([\w.-]+\)|\{[^{}]*\}|\w+(?:\.\w+)*)",  # Vue's linked messages
    rf"@@\w+@@|\B@{_NAME}(?:@\B|(?:-[a-z]\w*)*)|\B![a-z]\w+(?:-[a-z]\w*)*|\B:[A-Za-z]\w*",
    rf"__[A-Za-z\d]+(?:[_.-][A-Za-z\d]+)*__|##?{_NAME}##?\B|\*\|[\w:]+\|\*|<<\w+>>",
    rf"\\\({_DOTTED}\)|\B\^\d\b|&\w+(?:[.-]\w+)+;",  # Swift, Android's templates, Mozilla's DTDs
    # Weblate, Maketext, and Drupal's tokens
    r"\[(?:X\d+X|(?:[\w*#]+,)?_\d+(?:,[^\[\]]*)?|[a-z][\w-]+(?::[a-z][\w-]*)+)\]",
)
# Each of these matches a whole placeholder. This one has a meaning only in its place among the
# others: it takes the next argument, or it opens or closes a block of a template.
IN_TURN = rf"%{_FORMAT}|\{{(?:[:!][^{{}}]*)?\}}|{_LISP}|\{{(?:%|\{{[#/^]|\{{else\b).*\}}"
# A terminal's code, such as a colour, whether its escape character is there or is spelt out.
TERMINAL_CODE = r"(?:\x1b|\\(?:0?33|e|x1[bB]|u001[bB]))\[[\d;?]*[A-Za-z]"
# This one stands for a number.
COUNT = (
    r"%(?:\d+\$|\([^()]*\)|<\w+>|\[\d+\])?[\d.,']*[hlz]*[diuf]|%Ln"
    r"|[%$:@!{_(][^A-Za-z]*(?:(?:[A-Za-z]+[_.])*(?i:count|num|number|total|n)"
    r"|[a-z]+(?:Count|Number))(?:[^a-z].*)?"
)
# This one is surely strftime's. Its fields may come in any order.
DATE_FIELD = r"%[-_^0EO]?[BHIMYyb]"
# The graph keeps MediaWiki's `$1` as a number with a sign, like "$5". Such numbers are arguments
# in a text that has the first of them.
SIGNED_NUMBER = r"\$\d+(?:[.,]\d+)*"
# This one holds words to translate: Java's choice, MediaWiki's plural or gender, Fluent's select.
# Its group is what stays the same.
WITH_WORDS = r"(?s)(\{\d+, ?choice,|\{\{(?i:plural|gender):[^|]*\||\{[^{}]*->).*"
