"""The placeholders of programming languages and frameworks, in RE2's syntax."""

_WIDTH = r"(?:\d+|\*(?:\d+\$)?)"
_PRECISION = rf"(?:\.{_WIDTH}?)?"
_CONVERSION = r"(?:(?:hh|ll|[hlLjztq])[diouxXeEfFgGaAcsn]|[A-Za-z@]|<PRI\w+>)"
# Flags count only where they mean something, which leaves "100%-compatible" as text.
_FORMAT = (
    rf"(?:(?:[-+#0]*{_WIDTH}|[+#0]*){_PRECISION}{_CONVERSION}"
    rf"|[,']\d*{_PRECISION}l*[dfiu]\b|-[A-Za-z]\b)"
)
_BRACES = r"\{(?:[^{}]|" * 5 + r"\{[^{}]*\}" + r")*\}" * 5

# Where several match at one place, the first wins.
PLACEHOLDERS = (
    r"%%|%[A-Z][A-Z_]{2,}\b%?|%[A-Za-z]\w{3,}%\B|%L\d+|%\d+![a-zA-Z]+!|%(?:\d+\$)?#@\w+@",
    rf"%(?:\d+\$|\([^()]*\)|<\w+>)?{_FORMAT}|%\d+",
    rf"[$%#]?{_BRACES}|\$t\([^()]*\)|\$[A-Za-z_]\w*|<%(?s:.*?)%>|\B:[a-z]\w{{2,}}",
    r"\[X\d+X\]",
)
# Each of these matches a whole placeholder. This one takes the next argument, whichever that is.
IN_TURN = rf"%{_FORMAT}|\{{(?:[:!][^{{}}]*)?\}}"
# And this one stands for a number.
COUNT = r"%(?:\d+\$|\([^()]*\))?[\d.,']*[hlz]*[diuf]|(?i:[%$]?[{(].*(?:count|num\b|number).*)"
