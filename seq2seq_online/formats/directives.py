"""Format strings as `msgfmt -c` reads them: the arguments that a text takes, by its PO flag."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple
from xml.parsers import expat

ANY = "any"  # the type of an argument that may be of any type
_BARE_FIELD = re.compile(r"(?<!\{)(?:\{\{)*+\{[:!}]")
_JAVA_QUOTATIONS = 50  # that are looked for, so that the time stays linear
_JAVA_DEPTH = 10  # of choices within choices


class MalformedError(ValueError):
    """The text is not a format string of this syntax."""


class Argument(NamedTuple):
    type: str
    directive: str  # as it is written


Arguments = dict[int | str, Argument]  # by number, from 1, or by name
_Use = tuple[int | str | None, Argument]  # None takes the next argument


@dataclass(frozen=True)
class Syntax:
    """`pattern` matches one directive, or one escape such as `%%`. These groups count:

    at, name    which argument it takes; without either, the next
    stars       the width and precision, where each `*` takes an integer
    type, size  what it takes; without `type`, nothing
    """

    pattern: str
    types: str = ""  # the letters that are one type, such as "di ouxX"
    sigils: str = "%"  # outside a directive, each makes the text malformed
    silent: str = "%"  # the letters of `type` that take no argument
    untyped: str = ""  # and those that take any
    hides: bool = False  # in a rare plural form, one of those may stand for any other
    mixes: bool = False  # numbered and unnumbered directives may stand in one text
    resumes: bool = False  # and then an unnumbered one takes the argument after the last taken
    first: int = 1  # the number of the first argument
    gaps: int | None = None  # how many numbers below the highest may go unused
    # The arguments that a rare plural form may leave out.
    spare: Literal["any", "named", "one", "none"] = "any"

    def arguments(self, text: str) -> Arguments:
        found: Arguments = {}
        turn, ways = 0, set()
        for key, argument in self._uses(text):
            ways.add(type(key))
            if key is None:
                key = turn = turn + 1
            elif self.resumes and isinstance(key, int):
                turn = key
            known = found.setdefault(key, argument)
            if known.type == ANY:
                found[key] = argument
            elif argument.type not in (known.type, ANY):
                raise MalformedError(f"{known.directive} and {argument.directive} disagree")
        if len(ways) > 1 and not self.mixes:
            raise MalformedError("only some placeholders have a name or number")
        numbers = [key for key in found if isinstance(key, int)]
        if self.gaps is not None and max(numbers, default=0) - len(numbers) > self.gaps:
            raise MalformedError("the placeholders' numbers have a gap")
        return found

    def fault(self, source: str, text: str, strict: bool) -> str:
        """Why `text` cannot stand for `source`, or "". Unless `strict`, it may take less."""
        try:
            wanted = self.arguments(source)
        except MalformedError:
            return ""  # gettext checks nothing then
        try:
            found = self.arguments(text)
        except MalformedError as error:
            return str(error)
        return self._mismatch(wanted, found, strict)

    def directives(self, text: str) -> list[str]:
        return [found[0] for found in re.finditer(self.pattern, text, re.ASCII | re.DOTALL)]

    def without_directives(self, text: str) -> str:
        return re.sub(self.pattern, " ", text, flags=re.ASCII | re.DOTALL)

    def mended(self, source: str, text: str) -> str:
        """The text with the escapes that the syntax needs, where there is no doubt of them."""
        return text

    def _mismatch(self, wanted: Arguments, found: Arguments, strict: bool) -> str:
        for key, (type, directive) in found.items():
            if key not in wanted:
                return f"{directive} is not in the source"
            is_hidden = self.hides and not strict and ANY in (type, wanted[key].type)
            if type != wanted[key].type and not is_hidden:
                return f"{directive} takes the place of {wanted[key].directive}"
        missing = [key for key in wanted if key not in found]
        if self.spare == "named" and not strict:
            missing = [key for key in missing if isinstance(key, int)]
        elif not strict:
            missing = {"any": [], "one": missing[1:], "none": missing}[self.spare]
        return f"{wanted[missing[0]].directive} is missing" if missing else ""

    def _uses(self, text: str) -> Iterator[_Use]:
        stray = f"|(?P<stray>[{re.escape(self.sigils)}])" if self.sigils else ""
        for found in re.finditer(self.pattern + stray, text, re.ASCII | re.DOTALL):
            parts = {name: part for name, part in found.groupdict().items() if part is not None}
            if "stray" in parts:
                raise MalformedError(f"“{text[found.start() :][:8]}” starts no valid placeholder")
            for number in re.findall(r"\*(?:(\d+)\$)?", parts.get("stars", "")):
                yield int(number) if number else None, Argument(self._type("d", ""), found[0])
            letter = parts.get("type")
            if letter is not None and letter not in list(self.silent):
                key = int(parts["at"]) - self.first + 1 if "at" in parts else parts.get("name")
                yield key, Argument(self._type_in(parts), found[0])

    def _type_in(self, parts: dict[str, str]) -> str:
        return self._type(parts["type"], parts.get("size", ""))

    def _type(self, letter: str, size: str) -> str:
        if self.untyped and letter in self.untyped:
            return ANY
        return size + next((alike for alike in self.types.split() if letter in alike), letter)


class _C(Syntax):
    def _type_in(self, parts: dict[str, str]) -> str:
        letter, size = parts["type"], parts.get("size", "")
        if letter.startswith("<PRI"):
            return self._type(letter[4], letter[5:-1].replace("MAX", "j"))
        size = {"L": "ll", "q": "ll", "Z": "z"}.get(size, size)
        if letter in "cCsS":
            return ("l" if letter.isupper() or "l" in size else "") + letter.lower()
        return self._type(letter, size if letter in "diouxXn" or size == "ll" else "")


class _Python(Syntax):
    """`%.0s` takes any argument and prints nothing, for a rare form that hides its count."""

    def _type_in(self, parts: dict[str, str]) -> str:
        prints_nothing = parts["type"] in "rs" and re.search(r"\.0+$", parts["stars"])
        return ANY if prints_nothing else super()._type_in(parts)


class _Braces(Syntax):
    def arguments(self, text: str) -> Arguments:
        """Some versions of gettext take a field's layout for a part of its name."""
        uses, turns = list(self._uses(text)), itertools.count()
        names = [str(name) for name, _ in uses]
        if "" in names and any(map(str.isdigit, names)):
            raise MalformedError("only some placeholders have a number")
        return {f"{name or next(turns)}{argument.type}": argument for name, argument in uses}


class _PythonBraces(_Braces):
    def fault(self, source: str, text: str, strict: bool) -> str:
        if "}" in self.without_directives(source):  # gettext checks it, though Python rejects it
            source, text = ("".join(self.directives(each)) for each in (source, text))
        if _BARE_FIELD.search(text) and not _BARE_FIELD.search(source) and self.directives(source):
            return "a placeholder has no name or number"  # which gettext 0.21 cannot read
        return super().fault(source, text, strict)


class _CSharp(Syntax):
    def _mismatch(self, wanted: Arguments, found: Arguments, strict: bool) -> str:
        """Only the highest number counts."""
        ours, theirs = ({key: each[key] for key in sorted(each)[-1:]} for each in (wanted, found))
        is_lower = max(theirs, default=-1) < max(ours, default=-1)  # type: ignore[operator]
        return super()._mismatch(ours, {} if is_lower else theirs, strict)


class _PerlBraces(Syntax):
    def _mismatch(self, wanted: Arguments, found: Arguments, strict: bool) -> str:
        """An unknown name is printed as it stands."""
        return super()._mismatch(wanted, {k: found[k] for k in found if k in wanted}, strict)


class _Qt(Syntax):
    def fault(self, source: str, text: str, strict: bool) -> str:
        """Where the source has only `%1` to `%9`, the program may not know any others."""
        ours, theirs = ([d for d in self.directives(each) if len(d) > 2] for each in (source, text))
        if theirs and not ours:
            return f"{theirs[0]} is not in the source"
        return super().fault(source, text, strict)


class _Kuit(Syntax):
    def _uses(self, text: str) -> Iterator[_Use]:
        escaped = re.sub(r"&(?![\w:.-]+;|#\d+;|#x[\da-fA-F]+;)", "&amp;", text)
        try:
            expat.ParserCreate().Parse(f"<kuit>{escaped}</kuit>", True)
        except expat.ExpatError as error:
            raise MalformedError("its markup is not well-formed XML") from error
        return super()._uses(text)


class _Verbatim(Syntax):
    """For directives that steer each other, as Lisp's do. They must stay as they are."""

    def fault(self, source: str, text: str, strict: bool) -> str:
        wanted, found = ([d for d in self.directives(each) if d != "%%"] for each in (source, text))
        if found == wanted:
            return ""
        return f"it needs {' '.join(wanted)}, in this order" if wanted else "the source has none"


class _Java(Syntax):
    """`MessageFormat`, in which an apostrophe starts or ends a quotation."""

    def mended(self, source: str, text: str) -> str:
        """Doubles each apostrophe, but for those that quote braces or are in the source's own."""
        pieces = re.findall(rf"'[^']*+'|{_NESTED}", source)
        own = [piece for piece in pieces if "'" in piece and re.search("[{}]", piece)]
        kept = "|".join(["''", "'[{}]++'", *map(re.escape, own[:_JAVA_QUOTATIONS])])
        return re.sub(f"({kept})|'", lambda found: found[1] or "''", text)

    def _uses(self, text: str, depth: int = 0) -> Iterator[_Use]:
        for found in re.finditer(rf"'[^']*'?|{_NESTED}|[{{}}]", text):
            if (directive := found[0])[0] == "'":
                continue
            parts = re.fullmatch(_JAVA_ARGUMENT, directive, re.ASCII | re.DOTALL)
            if not parts or depth > _JAVA_DEPTH:
                raise MalformedError(f"“{directive[:20]}” is no valid placeholder")
            type = "date" if parts["date"] else "number" if "," in directive else ANY
            yield int(parts["at"]) + 1, Argument(type, directive)
            for choice in re.findall(r"(?:'[^']*'?|[^|'])+", parts["choices"] or ""):
                if not (branch := re.fullmatch(r"[^<#≤]+[<#≤](.*)", choice, re.DOTALL)):
                    raise MalformedError(f"the choice “{choice[:20]}” has no number")
                unquoted = re.sub("'('?)", r"\1", branch[1])
                yield from self._uses(unquoted, depth + 1)


_NESTED = r"\{(?:[^{}]|" * 4 + r"\{[^{}]*+\}" + r")*+\}" * 4
_JAVA_ARGUMENT = (
    r"\{(?P<at>\d{1,9})(?:,(?P<date>date|time)(?:,.*)?"
    r"|,number(?:,(?:currency|percent|integer|[^#0]*[#0].*))?|,choice(?:,(?P<choices>.*))?)?\}"
)
_NUMBER = r"0*[1-9]\d{0,8}"
_AT = rf"(?:(?P<at>{_NUMBER})\$)?"
_STAR = rf"\*(?:{_NUMBER}\$)?"


def _layout(flags: str, star: str = _STAR) -> str:
    """The flags, width and precision of a printf directive."""
    return rf"[{flags}]*+(?P<stars>(?:{star}|\d++)?(?:\.(?:{star}|\d++)?)?)"


def _c(letters: str) -> Syntax:
    macro = r"<PRI[diouxX](?:(?:LEAST|FAST)?(?:8|16|32|64)|MAX|PTR)>"
    conversion = rf"(?P<size>(?:hh?|ll?|[LqjzZt])(?!<))?(?P<type>[{letters}]|{macro})"
    pattern = "%" + _AT + _layout("-+ #0'I") + conversion
    return _C(pattern, "di ouxX eEfFgGaA", silent="%m", gaps=0)


_C_LETTERS = "%mcCsSdiouxXeEfFgGaApn"
_NO_STAR, _BARE_STAR = "(?!)", r"\*"
_FIELD = r"\{\{|\}\}|\{(?P<name>[^{}:!]*+)(?P<type>(?:[:!](?:[^{}]|\{[^{}]*+\})*+)?)\}"
_DIGITS = Syntax(r"%%|%(?P<at>[1-9])(?P<type>)")
_KDE = r"%(?P<at>[1-9]\d{0,8})(?P<type>)"
_LISP = _Verbatim(r"~(?:[-+\d,:@#vV]|'.)*+(?:/[^/]*+/|.)?")
_PRINTF = _Verbatim(r"%[^A-Za-z%]{0,20}+(?:[hlLqwz]*+[A-Za-z%]?)")

SYNTAXES: dict[str, Syntax] = {
    "c": _c(_C_LETTERS),
    "objc": _c(f"{_C_LETTERS}@"),
    "python": _Python(
        r"%(?:\((?P<name>(?:[^()]|\([^()]*+\))*+)\))?"
        + _layout("-+ #0", _BARE_STAR)
        + "[hlL]?(?P<type>[%crsdiuoxXeEfgG])",
        "rs diuoxX eEfgG",
        hides=True,
        spare="named",
    ),
    "python-brace": _PythonBraces(_FIELD, sigils="{}"),
    "c++": _Braces(_FIELD, sigils="{}"),
    "rust": _Braces(_FIELD, sigils="{}"),
    "java": _Java(_NESTED),
    "java-printf": Syntax(
        rf"%%|%n|%{_AT}(?:-|[-#+ 0,(]++(?=[\d.]*+[doxXeEfgGaA]))?(?:[1-9]\d*+)?"
        r"(?:\.\d++(?![cCdoxXtT]))?(?P<type>[bBhHsScCdoxXeEfgGaA]|[tT][A-Za-z])",
        "bBhHsS cC doxX eEfgGaA",
        mixes=True,
    ),
    "csharp": _CSharp(
        r"\{\{|\}\}|\{(?P<at>\d{1,9})(?:,-?\d++)?(?::[^{}]*+)?(?P<type>)\}", sigils="{}"
    ),
    "javascript": Syntax(
        "%" + _AT + _layout("-+ 0I", _NO_STAR) + "(?P<type>[%csbdoxXfj])",
        "bdoxX",
        untyped="j",
        hides=True,
    ),
    "php": Syntax(
        rf"%%|%{_AT}(?:[-0 ]|'[ -~])*+\d*+(?:\.\d++)?l?(?P<type>[bduoxXefcs])",
        "bduoxX ef",
        mixes=True,
    ),
    "perl": Syntax(
        "%"
        + _AT
        + _layout("-+ #0")
        + "(?P<size>v?(?:ll|I64|I32|[hlLqVI])?)(?P<type>[%csdiuoxXbeEfFgGpnDUO])",
        "di uoxXb eEfFgG",
        mixes=True,
    ),
    "perl-brace": _PerlBraces(r"\{(?P<name>[A-Za-z_]\w*+)(?P<type>)\}", sigils=""),
    "sh": Syntax(r"\$(\{)?(?P<name>[A-Za-z_]\w*+)(?P<type>)(?(1)\})", sigils="$"),
    "awk": Syntax("%" + _AT + _layout("-+ #0") + "(?P<type>[%csidouxXeEfgG])", "di ouxX eEfgG"),
    "lua": Syntax(
        r"%%|%\d*+(?:\.\d*+)?(?P<type>[cdiouxXaAeEfgGsq])", "diouxX aAeEfgG", spare="none"
    ),
    "tcl": Syntax(
        "%%|%" + _AT + _layout("-+ #0", _BARE_STAR) + "(?:(?P<size>h)|l)?(?P<type>[csidouxXeEfgG])",
        "di ouxX eEfgG",
    ),
    "ruby": Syntax(
        rf"%%|%{_AT}(?:(?=\{{|[-+ #0]*+<)[-+ #0]*+[<{{](?P<name>[^<>{{}}]*+)>?)?"
        + _layout("-+ #0")
        + r"(?P<type>[bBdiouxXeEfgGaAcps]|(?<=\w)\})",
        "bBdiouxX eEfgGaA s}",
        spare="named",
    ),
    "elisp": Syntax(
        "%" + _AT + _layout("-+ #0", _BARE_STAR) + "(?P<type>[%cdixXoeEfgGsS])",
        "dixXo eEfgG",
        mixes=True,
        resumes=True,
    ),
    "librep": Syntax(
        "%" + _AT + _layout("-+ ^0", _NO_STAR) + "(?P<type>[%cdxXosS])",
        "dxXo",
        mixes=True,
        resumes=True,
    ),
    "go": Syntax(
        "%" + _layout("-+ #0", _BARE_STAR) + rf"(?:\[(?P<at>{_NUMBER})\])?(?P<type>[%A-Za-z])",
        mixes=True,
        spare="none",
    ),
    "boost": Syntax(
        rf"%%|%(\|)?(?:(?P<at>{_NUMBER})(?:\$|(?=%)))?"
        + _layout("-+ #0'=_hl")
        + r"[hlL]*+(?P<type>[cCsSidouxXeEfgGp]|(?<=\d)%|(?(1)|(?!)))(?(1)\|)",
        "cC idouxX eEfgG",
        silent="",
        untyped="%",
    ),
    "object-pascal": Syntax(
        r"%%|%(?:(?P<at>\d{1,9}):)?-?(?P<stars>(?:\*|\d++)?(?:\.(?:\*|\d++))?)"
        r"(?P<type>(?i:[duxefgnmsp]))",
        "duxDUX efgnmEFGNM sS pP",
        first=0,
        mixes=True,
    ),
    "gcc-internal": Syntax(
        rf"%[%<>'m]|%{_AT}[q+#]*+(?P<size>ll?|w|)[q+#]*+(?P<stars>\.(?:{_STAR}|\d++))?"
        r"(?P<type>[A-Za-z])",
        "di oux",
    ),
    "qt": _Qt(r"%L?(?P<at>\d\d?)(?P<type>)", sigils="", spare="none"),
    "qt-plural": Syntax(r"%L?(?P<name>n)(?P<type>)", sigils=""),
    "kde": Syntax(_KDE, sigils="", gaps=1, spare="one"),
    "kde-kuit": _Kuit(_KDE, sigils="", gaps=1, spare="one"),
    "smalltalk": _DIGITS,
    "ycp": _DIGITS,
    "lisp": _LISP,
    "scheme": _LISP,
    **dict.fromkeys(["d", "gfc-internal", "modula2", "ocaml", "sh-printf"], _PRINTF),
}


def syntaxes_of(flags: Iterable[str]) -> dict[str, Syntax]:
    """Those that an entry's flags ask for, by their flag."""
    names = (re.fullmatch("(?:possible-)?(.*)-format", flag) for flag in flags)
    return {name[0]: SYNTAXES[name[1]] for name in names if name and name[1] in SYNTAXES}
