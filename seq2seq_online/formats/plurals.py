"""A plural as segments: one for each form, with its counts, its source and its context.

`forms_of("%d file", "%d files", cldr_rule("pl"))` gives three forms. The first translates the
singular. The others both translate the plural, and the contexts `n=2` and `n=5` tell them apart.
"""

import gettext
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from seq2seq_online.formats.directives import syntaxes_of
from seq2seq_online.formats.languages import parse
from seq2seq_online.formats.po_syntax import MOST_FORMS
from seq2seq_online.formats.units import tidy
from seq2seq_online.grammar.spans import find_spans

_SMALL = range(1001)  # the counts that gettext tries
_OFTEN = 5  # to gettext, a form that serves so many of them must show its count
_COUNTS = [*_SMALL, 1_000_000, 2_000_000, 3_000_000, 4_000_000]
_SHOWN = 3
CATEGORIES = ("zero", "one", "two", "few", "many", "other")  # CLDR's, in its order
Question = tuple[str, str]  # a source and its context


class Rule(NamedTuple):
    header: str  # the value of Plural-Forms
    counts: tuple[tuple[int, ...], ...]  # for each form, a sample of those that it serves

    def for_at_least(self, forms: int) -> "Rule":
        """Forms that the rule does not know serve no count."""
        return self._replace(counts=self.counts + ((),) * (forms - len(self.counts)))


@lru_cache(maxsize=64)
def stated_rule(header: str) -> Rule | None:
    """The rule of a Plural-Forms line, if it is valid."""
    size = re.search(r"nplurals\s*=\s*(\d{1,3})\b", header)
    formula = re.search(r"\bplural\s*=([^;]+)", header)
    if size and formula and int(size[1]) <= MOST_FORMS:
        with suppress(ValueError, ZeroDivisionError, KeyError):
            form_of = gettext.c2py(formula[1].strip())
            counts: dict[int, list[int]] = {form: [] for form in range(int(size[1]))}
            for count in _COUNTS:
                counts[form_of(count)].append(count)
            return Rule(header, tuple(map(tuple, counts.values())))
    return None


def default_rule() -> Rule:
    """What gettext assumes without a header."""
    return cldr_rule("en")


@lru_cache(maxsize=64)
def cldr_rule(language: str) -> Rule:
    from babel.core import Locale, UnknownLocaleError, get_global  # slow to import
    from babel.messages.plurals import PLURALS, get_plural

    locale = "en"
    if parsed := parse(language):
        with suppress(UnknownLocaleError, ValueError):
            locale = Locale.parse(parsed.language).language
        regional = f"{locale}_{parsed.territory}"
        parent = get_global("parent_exceptions").get(regional)  # pt_AO counts as pt_PT does
        locale = next((name for name in (regional, parent) if name in PLURALS), locale)
    rule = stated_rule(get_plural(locale).plural_forms)
    assert rule
    return rule


@lru_cache(maxsize=64)
def categories_of(language: str, ordinal: bool = False) -> dict[str, tuple[int, ...]]:
    """CLDR's, each with a sample of its counts. Russian's `other` is for fractions, so has none."""
    from babel.core import Locale, UnknownLocaleError

    locale, parsed = Locale("en"), parse(language)
    for name in (parsed.language, f"{parsed.language}_{parsed.territory}") if parsed else ():
        with suppress(UnknownLocaleError, ValueError):
            locale = Locale.parse(name)
    rule = locale.ordinal_form if ordinal else locale.plural_form
    names = (name for name in CATEGORIES if name in rule.tags or name == "other")
    return {name: tuple(count for count in _COUNTS if rule(count) == name) for name in names}


def likely_rule(language: str, forms: int) -> Rule:
    """For a plural that comes without its rule. If none fits, its forms serve no known count."""
    known = (rule for rule in (cldr_rule(language), default_rule()) if len(rule.counts) == forms)
    return next(known, Rule("", ()).for_at_least(forms))


@dataclass(frozen=True)
class Plural:
    singular: str
    plural: str
    rule: Rule
    context: str
    flags: tuple[str, ...]

    @cached_property
    def placeholders(self) -> tuple[int, int]:
        """How many the singular has, and the plural."""
        return _placeholders(self.singular), _placeholders(self.plural)

    @cached_property
    def is_shared(self) -> bool:
        """Whether several forms may be learnt as translations of the plural."""
        forms = [Form(self, index) for index in range(len(self.rule.counts))]
        if len(forms) != 2:
            return len(forms) > 2
        return len(set(self.placeholders)) > 1 or len({tidy(form.source) for form in forms}) == 1


@dataclass(frozen=True)
class Form:
    """One msgstr[n]."""

    of: Plural
    index: int

    @property
    def counts(self) -> tuple[int, ...]:
        return self.of.rule.counts[self.index]

    @property
    def serves_one(self) -> bool:
        return 1 in self.counts[:2]

    @cached_property
    def is_strict(self) -> bool:
        """Whether gettext demands all the plural's arguments of it."""
        if len(self.of.rule.counts) == 1:
            return True
        if len(self.counts) < _OFTEN or self.counts[_OFTEN - 1] not in _SMALL:
            return False
        found = re.search(r"range: (\d{1,9})\.\.(\d{1,9})", " ".join(self.of.flags))
        if not found or int(found[2]) not in _SMALL:
            return True
        return sum(int(found[1]) <= count <= int(found[2]) for count in self.counts) > 1

    @property
    def implies_its_count(self) -> bool:
        """Whether words can say it, as "one file" or an Arabic dual does."""
        return not self.is_strict and bool(self.counts) and self.counts[0] in _SMALL

    @cached_property
    def source(self) -> str:
        """What to translate. "One file" will not do for Russian's 21, nor where gettext objects."""
        singular, plural = self.of.singular, self.of.plural
        if not self.serves_one or len(self.of.rule.counts) == 1:
            return plural
        if len(self.counts) > 1 and self.of.placeholders[0] < self.of.placeholders[1]:
            return plural
        syntaxes = syntaxes_of(self.of.flags).values()
        is_rejected = any(each.fault(plural, singular, self.is_strict) for each in syntaxes)
        return plural if is_rejected else singular

    @property
    def context(self) -> str:
        return self.context_for(self.source)

    @property
    def note(self) -> str:
        if not self.counts:
            return f"form {self.index + 1}, for no known count"
        if len(self.counts) == len(_COUNTS):
            return "for any count"
        shown = ", ".join(map(str, self.counts[:_SHOWN]))
        return f"for {shown}" + "…" * (len(self.counts) > _SHOWN)

    def paired(self, text: str) -> Question:
        """The source that has this translation's placeholders, and the context to learn it in."""
        source, (in_singular, in_plural) = self.source, self.of.placeholders
        if self.serves_one and in_singular != in_plural:
            sources = {in_singular: self.of.singular, in_plural: self.of.plural}
            source = sources.get(_placeholders(text), source)
        return source, self.context_for(source)

    def checked_against(self, text: str) -> str:
        """The source whose placeholders this translation must have."""
        return self.source if self.is_strict else self.paired(text)[0]

    @cached_property
    def questions(self) -> list[Question]:
        """Its own source. If it may be paired either way: then the other, and the other forms'."""
        plural, asked = self.of, [(self.source, self.context)]
        if self.serves_one and len(set(plural.placeholders)) > 1:
            other = plural.singular if self.source == plural.plural else plural.plural
            asked.append((other, self.context_for(other)))
            forms = (Form(plural, index) for index in range(len(plural.rule.counts)))
            asked += [(form.source, form.context) for form in forms if form.index != self.index]
        return asked

    def answered_by(
        self, stored: Mapping[Question, str], is_sound: Callable[[str], bool]
    ) -> Question:
        """The question that found this form's own correction, or else the first.

        `stored` has the exact matches. A memory that lacks a context answers from another one.
        """
        of_others = {stored.get(question) for question in self.questions[2:]}
        own = (
            question
            for question in self.questions[:2]
            if question in stored
            and stored[question] not in of_others
            and (question == self.questions[0] or is_sound(stored[question]))
        )
        return next(own, self.questions[0])

    def context_for(self, source: str) -> str:
        """A form is named by its first count, which does not depend on how a rule is spelt."""
        plural = self.of
        if tidy(source) != tidy(plural.plural) or not plural.is_shared:
            return plural.context
        if plural.context and self.index == general_form(plural.rule):
            return plural.context
        first = next((count for count in self.counts if count), 0)
        name = f"n={first}" if self.counts else f"form {self.index + 1}"
        return f"{plural.context} ({name})" if plural.context else name


def forms_of(
    singular: str, plural: str, rule: Rule, context: str = "", flags: tuple[str, ...] = ()
) -> list[Form]:
    whole = Plural(singular, plural, rule, tidy(context), flags)
    return [Form(whole, index) for index in range(len(rule.counts))]


def general_form(rule: Rule) -> int:
    """The form that stands for the plural as such: the last that serves counts other than 1."""
    served = [index for index, counts in enumerate(rule.counts) if counts and 1 not in counts[:2]]
    return max(served, default=len(rule.counts) - 1)


def _placeholders(text: str) -> int:
    return sum(span.kind == "placeholder" and span.text != "%%" for span in find_spans(text))
