"""What is wrong with a translation, as far as its source can tell. docs/checks.md has the rules.

What a good translator does is not a problem, so each check allows for that.
"""

import html.entities
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from seq2seq_online.grammar import icu, labels, patterns
from seq2seq_online.grammar import placeholders as syntax
from seq2seq_online.grammar.spans import Span, compiled, find_spans, mark_of

_MOST_BRANCHES = 100  # of an ICU message, that are compared one by one
_MOST_NAMED = 5  # in one message
_CODES = {
    "tag": patterns.MARKUP_TAG,
    "entity": patterns.ENTITY,
    "placeholder": "|".join(syntax.PLACEHOLDERS),
}
_ANY_CODE = "|".join(_CODES.values())
_INLINE_CODE = re.compile(r"</?[gx]\d+/?>")  # of an XLIFF unit, where it takes no room
_UNDERLINED = re.compile(r"^(.+)\n(([=~^-])\3{3,})$", re.MULTILINE)
_HIDDEN = "\ufffc"  # in the place of a span


class Problem(NamedTuple):
    """`breaks` is true if the string would break a program or lose an argument."""

    kind: str
    message: str
    breaks: bool = False

    def __str__(self) -> str:
        return self.message


CUT = Problem("cut", "It was cut at a length limit.", breaks=True)
BLANK = Problem("blank", "It is blank.", breaks=True)


def problems(
    source: str, translation: str, *, cut: bool = False, max_length: int | None = None
) -> list[Problem]:
    """`cut` says that the model stopped at a limit. `max_length` counts characters."""
    if cut:  # whatever else is missing, that is why
        return [CUT]
    if source.strip() and not translation.strip():
        return [BLANK]
    source, translation = (text.encode(errors="replace").decode() for text in (source, translation))
    check = _of_message if icu.has_choice(source) or icu.has_choice(translation) else _of_text
    found = list(dict.fromkeys(check(source, translation)))
    length = len(_INLINE_CODE.sub("", translation).strip())
    if max_length is not None and length > max_length:
        message = f"It has {length} characters, and there is room for {max_length}."
        found.append(Problem("length", message))
    return sorted(found, key=lambda problem: not problem.breaks)


def severity(found: list[Problem]) -> tuple[int, int]:
    """Orders translations from the soundest."""
    return sum(problem.breaks for problem in found), len(found)


def find_codes(text: str) -> list[Span]:
    """The placeholders, tags and entities, also those in an address, in code or in a link."""
    has_any = compiled(_ANY_CODE, captures=False).search(text.encode(errors="replace"))
    return list(codes_among(find_spans(text))) if has_any else []


def codes_among(spans: Iterable[Span]) -> Iterator[Span]:
    """As `find_codes`, for a text whose spans are known."""
    for span in spans:
        if span.kind in _CODES:
            text = span.text.lstrip("-+")
            yield Span(span.start + len(span.text) - len(text), text, span.kind)
        elif span.kind in ("literal", "markup") and len(span.text) > 1:
            for found in compiled(_ANY_CODE, captures=False).finditer(span.text):
                text = found[0]
                # In an address, %20 is a space. And :ref: is reST's.
                if not (text[0] == ":" or ("://" in span.text and re.match("%[0-9A-F]{2}", text))):
                    kind = next(k for k, each in _CODES.items() if compiled(each).fullmatch(text))
                    yield Span(span.start + found.start(), text, kind)


class _Text:
    """One side of a pair, taken apart."""

    def __init__(self, text: str) -> None:
        self.text, self._spans = text, find_spans(text)
        self._codes = list(codes_among(self._spans))
        self.placeholders = [span.text for span in self._codes if span.kind == "placeholder"]
        self.tags = [span.text for span in self._codes if span.kind == "tag"]
        self.entities = [span.text for span in self._codes if span.kind == "entity"]
        self.uncoded = self._without(self._codes)
        self.prose = self._without(span for span in self._spans if span.kind != "markup")

    def of_kind(self, kind: str) -> list[str]:
        return [span.text for span in self._spans if span.kind == kind]

    def _without(self, spans: Iterable[Span]) -> str:
        parts, end = [], 0
        for span in spans:
            parts += [self.text[end : span.start], _HIDDEN]
            end = span.start + len(span.text)
        return "".join([*parts, self.text[end:]])


def _of_text(source: str, translation: str) -> Iterator[Problem]:
    ours, theirs = _Text(source), _Text(translation)
    for check in _CHECKS:
        yield from check(ours, theirs)


def _of_message(source: str, translation: str) -> Iterator[Problem]:
    """Each sentence that an ICU message can give is compared with the source's like sentence."""
    try:
        ours = icu.parse(source)
    except ValueError:
        yield from _of_text(source, translation)
        return
    try:
        theirs = icu.parse(translation)
    except ValueError as error:
        yield Problem("icu", f"It is not a valid ICU message: {error}.", True)
        return
    our_choices, their_choices = (
        list(itertools.islice(icu.choices(each), _MOST_BRANCHES)) for each in (ours, theirs)
    )
    yield from _selectors([each for each, _ in our_choices], [each for each, _ in their_choices])
    arguments = {each.name for each, _ in our_choices} | set(re.findall(r"\{\s*(\w+)", source))
    yield from _differences("placeholder", [], {each.name for each, _ in their_choices} - arguments)

    counts = {f"{{{each.name}}}" for each, _ in our_choices + their_choices if each.counts}
    paths = (above | {each.name: key} for each, above in their_choices for key in each.branches)
    for keys in [{}, *itertools.islice(paths, _MOST_BRANCHES)]:
        # A form such as Arabic's dual may have its count in a word, and any may add the count.
        said = icu.sentence(theirs, keys)
        forms = {f"{{{name}}}" for name, key in keys.items() if key != "other"}
        optional = [count for count in counts if count in said or count in forms]
        likes = dict.fromkeys(icu.sentence(ours, each) for each in (keys, {}))
        compared = (_of_text(_hide(like, optional), _hide(said, optional)) for like in likes)
        found = min(map(list, compared), key=severity)
        yield from found
        if said == icu.sentence(ours, keys):
            yield from _untranslated(_Text(said), _Text(said))


def _hide(text: str, parts: list[str]) -> str:
    for part in parts:
        text = text.replace(part, _HIDDEN)
    return text


def _selectors(ours: list[icu.Choice], theirs: list[icu.Choice]) -> Iterator[Problem]:
    """A language may need no select, or more branches, but a key must not be translated."""
    our_keys, their_keys = (
        {(each.name, key) for each in side if not each.counts for key in each.branches}
        for side in (ours, theirs)
    )
    renamed = {name for name, _ in their_keys - our_keys}
    if lost := sorted(key for name, key in our_keys - their_keys if name in renamed):
        yield Problem("icu", f"It has no branch for {_listed(lost)}.", True)


def _placeholders(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    before, after = _arguments(ours, ours), _arguments(theirs, ours)
    after = _as_in_source(after, before, ours, theirs)
    if _is_date(before):
        missing, added = set(before) - set(after), set(after) - set(before)
        # Another language may well use other fields, such as a clock of 24 hours.
        localised = bool(added) and all(re.fullmatch("%.?[A-Za-z]", each) for each in added)
        yield from _differences("placeholder", missing, added, breaks=not localised)
        return

    our_turns, their_turns = (list(filter(_in_turn, side)) for side in (before, after))
    if our_turns and not their_turns:  # they may have been numbered, in order to move
        places = itertools.count()
        numbered = [_numbered(each, next(places)) if _in_turn(each) else each for each in before]
        if set(numbered) == set(after):
            return
    # One that has a name or a number may be used more or less often.
    our_all, their_all = (
        Counter(set(side) - set(turns)) + Counter(turns)
        for side, turns in [(before, our_turns), (after, their_turns)]
    )
    if our_all != their_all:
        yield from _differences("placeholder", our_all - their_all, their_all - our_all)
    elif our_turns != their_turns:
        yield Problem("placeholder", f"{_listed(our_turns)} must stay in that order.", True)


def _arguments(side: _Text, source: _Text) -> list[str]:
    """Its placeholders, less what a translator is free to change."""
    found = []
    for each in side.placeholders:
        if with_words := compiled(syntax.WITH_WORDS).fullmatch(each):
            found.append(f"{with_words[1]}…}}")
        elif each != "%%" and not re.fullmatch(r"%o(?:ff?|n|r)", each):  # "20%off"
            found.append(re.sub(r"^(%(?:\d+\$)?)['I](?=[\d.]*l*[dfiu]$)", r"\1", each))
    if "%s" in source.placeholders:  # so it is printf's, and "%sour site%s" has no name in it
        found = [re.sub("^%s[a-z-]+$", "%s", each) for each in found]
    if "$1" in compiled(syntax.SIGNED_NUMBER).findall(source.text):
        signed = compiled(syntax.SIGNED_NUMBER).findall(side.text)
        found += [each for each in signed if len(each) == 2]
    return found + [each for each in side.entities if not _is_character(each)]


def _as_in_source(after: list[str], before: list[str], ours: _Text, theirs: _Text) -> list[str]:
    """Corrects what the text round a placeholder made the grammar read otherwise."""
    known, sigils, kept = set(before), {each[0] for each in before}, []
    # These are common in prose, so they count only where the source uses them.
    harmless = set(":@!~^#_[") | ({"%"} if re.search("%|per ?cent", ours.text) else set())
    for each in after:
        # "%d" and a suffix read as a name, and so does "@type-Inhalt". Qt's "%1h" may gain a space.
        stems = [each, re.sub(r"(?<=^%[sd])[a-z]+$|(?<=\w\w)-.*|(?<=^%\d)[a-z%]$", "", each)]
        if re.fullmatch(r"%\d", each):
            stems += [each + unit for unit in "hmsx" + "%" * ("%" in theirs.uncoded)]
        if stem := next((stem for stem in stems if stem in known), ""):
            kept.append(stem)
        elif each[0] in sigils or each[0] not in harmless:
            kept.append(each)
    return kept


def _in_turn(placeholder: str) -> bool:
    """Qt's count and glibc's error take no argument."""
    is_in_turn = compiled(syntax.IN_TURN, captures=False).fullmatch(placeholder)
    return bool(is_in_turn) and placeholder not in ("%n", "%m", "%Ln")


def _numbered(placeholder: str, place: int) -> str:
    number = f"{place + 1}$" if placeholder[0] == "%" else place
    return f"{placeholder[0]}{number}{placeholder[1:]}"


def _is_date(found: list[str]) -> bool:
    return "%s" not in found and any(map(compiled(syntax.DATE_FIELD).fullmatch, found))


def _is_character(entity: str) -> bool:
    """As opposed to an entity that the program defines, such as `&brandName;`."""
    return entity[1] == "#" or entity[1:] in html.entities.html5


def _stray_syntax(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    """Characters that are text elsewhere, but that the source's own syntax would read."""

    def gained(pattern: str, view: str = "uncoded") -> bool:
        before, after = (re.search(pattern, getattr(side, view)) for side in (ours, theirs))
        return bool(after and not before)

    printf = r"%(?:%|\(.*|[\d$.+#'-]*l*[a-z@])"
    if any(re.fullmatch(printf, each) for each in ours.placeholders) and gained("%"):
        yield Problem("placeholder", "A % stands alone. Write %%.", True)
    elif "%%" in ours.placeholders and not re.search("%%|[％٪]", theirs.text):
        yield from _differences("placeholder", ["%%"], [], breaks=False)
    if any(re.match(r"\{[^{%]", each) or each == "{}" for each in ours.placeholders):
        if gained("[{}]"):
            yield Problem("placeholder", "A brace stands alone.", True)
        if gained(r"[^\W\d_]'\{(?!\{)", "text"):
            yield Problem("icu", "In ICU and Java, ' hides the { after it. Write ’.", True)
        elif "''" in ours.text and gained("(?<!')'(?!')"):
            yield Problem("icu", "An apostrophe is not doubled, as the source's are.", True)
    if "\\'" in ours.text and gained(r"(?<!\\)'"):
        yield Problem("escape", "An apostrophe has no backslash, as the source's have.", True)
    if "&amp;" in ours.entities and gained("&"):
        yield Problem("tag", "An & stands alone. Write &amp;.", True)


def _tags(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    closed = {_name(tag) for tag in ours.tags + theirs.tags if tag[1] == "/"}
    before, after = (
        [_plain(tag) for tag in side.tags if not _is_wording(tag, closed)]
        for side in (ours, theirs)
    )
    if (our_all := Counter(before)) != (their_all := Counter(after)):
        yield from _differences("tag", our_all - their_all, their_all - our_all)
    elif _nests(before, closed) and not _nests(after, closed):
        yield Problem("tag", "Its tags do not nest.", True)
    elif theirs.text.count("<") < sum(tag[0] == "<" for tag in ours.tags):
        yield from _differences("tag", Counter(ours.tags) - Counter(theirs.tags), [])


def _name(tag: str) -> str:
    return re.split(r"[\s/=>\]]", tag.lstrip("<[/"), maxsplit=1)[0].lower()


def _is_wording(tag: str, closed: set[str]) -> bool:
    """Whether it is words that a person translates, as `<No name>` and `<file>` are."""
    return bool(re.fullmatch(r"<[A-Za-z][A-Za-z .-]{2,}>", tag)) and not (
        _name(tag) in closed or compiled(patterns.BLOCK_TAG).fullmatch(tag)
    )


def _plain(tag: str) -> str:
    """Without the attributes that are for people, or differences that no parser sees."""
    tag = re.sub(r"""(?<=\s)(title|alt|aria-label|placeholder)=("[^"]*"|'[^']*')""", r"\1", tag)
    tag = " ".join(tag.replace("'", '"').split()).replace(" />", "/>").replace(" >", ">")
    if tag.startswith("<!--"):
        return "<!-- -->"
    return "<br>" if tag.lower() in ("<br>", "<br/>") else tag


def _nests(tags: list[str], closed: set[str]) -> bool:
    stack: list[str] = []
    for tag in tags:
        if tag[1] == "/":
            if not stack or stack.pop() != _name(tag):
                return False
        elif _name(tag) in closed and not tag.endswith("/>"):
            stack.append(_name(tag))
    return not stack


def _markup(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    """Markdown and reST. Plain brackets and underscores have checks of their own."""
    ends = Counter(each for each in ours.of_kind("markup") if re.search(r"[*`(]|~~", each))
    missing = [each for each, count in ends.items() if count > theirs.text.count(each)]
    # Emphasis that is gone altogether leaves a valid text. Half of it, or a lost link, does not.
    breaks = any(each[0] not in "*~" or theirs.text.count(each) % 2 for each in missing)
    code = (each for each in ours.of_kind("literal") if each[-1] == "`")
    # A person may put other quotation marks round plain code.
    lost = {each for each in code if re.sub("^`([^`]+)`$", r"\1", each) not in theirs.text}
    yield from _differences("markup", {*missing, *lost}, [], breaks or bool(lost))
    odd_backticks = [side.text.count("`") % 2 for side in (ours, theirs)]
    if odd_backticks == [0, 1] and "`" in ours.text and not (missing or lost):
        yield Problem("markup", "Its backticks do not pair up.", True)


def _escaped_tags(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    """Android's resources, among others, write `<b>` as `&lt;b&gt;` or `&lt;b>`."""
    if "&lt;/" in ours.text:  # without a closing tag, it may be a comparison
        plain = (side.text.replace("&lt;", "<").replace("&gt;", ">") for side in (ours, theirs))
        yield from _tags(*map(_Text, plain))


def _title(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    """In reST, a title's underline is at least as long as the title."""
    before, after = (
        [len(line) >= len(title) for title, line, _ in _UNDERLINED.findall(side.text)]
        for side in (ours, theirs)
    )
    if before and all(before) and not all(after):
        yield Problem("markup", "Its underline is shorter than its title.")


def _terminal_codes(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    before, after = (
        Counter(
            code.replace("\x1b", r"\033")  # or the report would act on the terminal
            for code in compiled(syntax.TERMINAL_CODE).findall(side.text)
        )
        for side in (ours, theirs)
    )
    yield from _differences("escape", before - after, after - before)


def _escapes(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    before, after = (Counter(side.of_kind("escape")) for side in (ours, theirs))
    yield from _differences("escape", before - after, [], breaks=False)


def _literals(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    """Addresses, paths, code and keys. A name may take another script, and a symbol be a word."""
    mark = mark_of(ours.text)  # with which a word looks like a name in code
    literals = {each for each in ours.of_kind("literal") if not (mark and mark in each)}
    # Code may be quoted otherwise, an option's value is an example, and keys have local names.
    cores = (
        re.sub(r"(?<=\w)=.*", "", each.strip("`'\"‘’“”()")) for each in literals if each[-1] != "`"
    )
    fixed = (each for each in cores if re.search(r"\w[_./:@(<]|^[-*./\\]+\w|^;;$", each))
    missing = {each for each in fixed if each not in theirs.text}
    whole = ours.text.strip()
    # The name of a key, such as Page_Up, is for people.
    if whole in literals and not ours.placeholders and re.match(r"(?![A-Z]\w*_).*[a-z]", whole):
        if whole != theirs.text.strip():
            yield Problem("literal", "It differs from a source that is meant for a program.", True)
    else:
        yield from _differences("literal", missing, [], breaks=False)


def _numbers(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    """Separators and digits may be the language's own, and a small number may be a word."""
    # Turkish writes "%50", which reads as Qt's placeholder.
    percents = re.findall(r"%\d+\b", theirs.text) if "%" in ours.uncoded else []
    texts = ours.uncoded, " ".join([theirs.uncoded, *set(percents) - set(ours.placeholders)])
    outcomes = []
    for grouping in (r"[,.'’٬\s]", r"[,.'’٬]"):  # "2 100" may be two numbers
        before, after = (_values(text, grouping) for text in texts)
        missing = [before[value] for value in before if value not in after]
        added = [after[value] for value in after if value not in before]
        if not added:
            missing = [each for each in missing if each not in ("0", "1")]
        if not missing:
            added = [each for each in added if not re.fullmatch(r"\d|1[012]", each)]
        outcomes.append((missing, added))
    missing, added = min(outcomes, key=lambda outcome: sum(map(len, outcome)))
    yield from _differences("number", missing, added, breaks=False)


def _values(text: str, grouping: str) -> dict[str, str]:
    """Each number's value, and how it is written."""
    values = {}
    number = rf"((?<![A-Za-z\d{_HIDDEN}-])[-−])?(\d+(?:{grouping}\d{{3}}(?!\d))*)((?:[.,٫]\d+)*)"
    for found in re.finditer(number, text):
        whole = re.sub(r"\D", "", found[2])
        digits = "".join(str(unicodedata.decimal(c, ".")) for c in whole + found[3])
        values["-" * bool(found[1]) + digits.lstrip("0")] = found[0]
    return values


def _mark(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    mark = mark_of(ours.text)
    if mark and not re.search(rf"{mark}[^\s{mark}]", theirs.uncoded.replace(mark * 2, "")):
        yield Problem("mark", f"The menu mark {mark} is missing.")


# Each ending, and what may stand for it. Japanese asks with a particle, and Greek with a semicolon.
_ENDINGS = {
    "...": ("..", "⋯", "・・・"),
    ":": (":", "៖", "՝"),
    "?": ("?", "؟", ";", "か", "か。", "։", "፧"),
    "!": ("!", ".", "。", "।", "۔", "։", "።", "។", "။"),
    ".": (".", "!", "?", "。", "।", "۔", "։", "።", "។", "။", "།"),
}
_AFTER_ENDING = " \t\r\n\"'»«”“’)]」』*\u200e\u200f\u202c\u2069"


def _ending(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    before, after = map(_to_its_ending, (ours, theirs))
    ending = next((each for each in _ENDINGS if before.endswith(each)), "")
    if not ending or after.endswith(_ENDINGS[ending]):
        return
    # A full stop may end an abbreviation, or go into a link. Thai and Lao have none.
    needs_none = re.search(r"[\u0e00-\u0eff]|\]\([^\s\]]*$", after)
    if ending == "." and (len(before.split()) < 3 or needs_none):
        return
    yield Problem("ending", f'It does not end with "{ending}", as the source does.')


def _to_its_ending(side: _Text) -> str:
    text = compiled(f"{labels.APPENDED}|{patterns.MARKUP_TAG}", captures=False).sub("", side.text)
    return unicodedata.normalize("NFKC", text).rstrip(_AFTER_ENDING)


def _brackets(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    before, after = (unicodedata.normalize("NFKC", side.uncoded) for side in (ours, theirs))
    for pair in ("()", "[]", "{}"):
        if _pair_up(before, pair) and not _pair_up(after, pair):
            yield Problem("bracket", f"Its brackets {pair} do not pair up.", "](" in before)
    # Which way a quotation mark faces depends on the language.
    odd = [len(re.findall('["“”„«»「」]', text)) % 2 for text in (before, after)]
    if odd == [0, 1] and not re.search('[א-ת]"[א-ת]', after):  # Hebrew's abbreviations have one
        yield Problem("bracket", "Its quotation marks do not pair up.")


def _pair_up(text: str, pair: str) -> bool:
    depths = [0, *itertools.accumulate(1 if c == pair[0] else -1 for c in text if c in pair)]
    return min(depths) == depths[-1] == 0


def _untranslated(ours: _Text, theirs: _Text) -> Iterator[Problem]:
    """A word or a name is often the same in two languages, but a phrase is not."""
    before, after = (
        re.findall(r"[^\W\d_]{2,}", re.sub(f"[{labels.MARKS}]", "", side.prose))
        for side in (ours, theirs)
    )
    is_phrase = len(before) > 3 or any(word.islower() for word in before[1:])
    kept_whole = filter(compiled(syntax.WITH_WORDS).fullmatch, set(ours.placeholders))
    if is_phrase and list(map(str.lower, before)) == list(map(str.lower, after)):
        yield Problem("untranslated", "It has the very words of the source.")
    elif any(each in theirs.text for each in kept_whole):
        yield Problem("untranslated", "The words in its braces are those of the source.")


_CHECKS = (
    _placeholders,
    _stray_syntax,
    _tags,
    _escaped_tags,
    _markup,
    _title,
    _terminal_codes,
    _escapes,
    _literals,
    _numbers,
    _mark,
    _ending,
    _brackets,
    _untranslated,
)


def _differences(
    kind: str, missing: Iterable[str], added: Iterable[str], breaks: bool = True
) -> Iterator[Problem]:
    parts = [
        f"{verb} {_listed(sorted(each))}"
        for verb, each in [("lacks", list(missing)), ("adds", list(added))]
        if each
    ]
    if parts:
        yield Problem(kind, f"It {' and '.join(parts)}.", breaks)


def _listed(items: list[str]) -> str:
    """On one line, and short."""
    shown = [" ".join(item[:60].split()) for item in items[:_MOST_NAMED]]
    return ", ".join(shown + ["…"] * (len(items) > _MOST_NAMED))
