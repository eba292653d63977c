"""Rewrites an ICU message so that each branch is a sentence, and has a translation's branches.

    You have {n, plural, one {# file} other {# files}}.

becomes, for Russian,

    {n, plural, one {You have # file.} few {You have # files.} many {…} other {…}}

The syntax between branches ends a line, so from there on they are translated and learnt like any
other lines. Selectors are rewritten one at a time, the outermost first. B: messages, W: branches.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf
from babel import Locale, UnknownLocaleError

from seq2seq_online.grammar.patterns import (
    BRANCH_KEY,
    SELECTOR,
    SELECTOR_HEAD,
    SELECTOR_START,
    nested,
)
from seq2seq_online.graph import as_one_operation
from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.text.strings import after, before, contains, full_match, replace, split

_CATEGORIES = ("zero", "one", "two", "few", "many", "other")
# A number of each category, in the languages that tell it from "other".
_EXAMPLES = {"zero": "0", "one": "1", "two": "2", "few": "3", "many": "15"}
_MOST_SELECTORS, _MOST_BYTES = 40, 20_000  # past either, the rest keep the source's branches
_DONE = "\ufdd2"  # a noncharacter, put round the syntax that has been rewritten
_TEXT = nested(r"\{", "[^{}]", r"\}", 8)
_BRANCH = rf"(\s*)({BRANCH_KEY})\s*\{{({_TEXT})\}}"
_FIRST = (
    rf"(?s)^(.*?)\{{({SELECTOR_HEAD})((?:\s*{BRANCH_KEY}\s*\{{{_TEXT}\}})+)(\s*)\}}(.*)$"
).replace(r"[^\s{},]", rf"[^\s{{}},{_DONE}]")
_PAIRED = r"[<*\[\]]"  # what may have a partner further off


class PluralForms(NamedTuple):
    """CLDR's categories for a language."""

    cardinal: tuple[str, ...]
    ordinal: tuple[str, ...]
    one_is_alone: bool  # whether "one" is for 1 only, and not for 0 or 21 too

    @classmethod
    def of(cls, language: str) -> "PluralForms | None":
        try:
            locale = Locale.parse(language.replace("-", "_"))
        except (UnknownLocaleError, ValueError):
            return None
        cardinal, ordinal = (
            tuple(name for name in _CATEGORIES if name in {*rule.tags, "other"})
            for rule in (locale.plural_form, locale.ordinal_form)
        )
        ones = [n for n in range(200) if locale.plural_form(n) == "one"]
        return cls(cardinal, ordinal, ones in ([], [1]))


class _Selector(NamedTuple):
    """A message round its first selector that is not yet done. All is "" if it has none."""

    before: tf.Tensor  # [B]
    head: tf.Tensor  # [B], as "n, plural,"
    indents: tf.Tensor  # [B, W]: the white space before each key
    keys: tf.Tensor  # [B, W]
    texts: tf.Tensor  # [B, W]
    padding: tf.Tensor  # [B]: the white space before the last brace
    after: tf.Tensor  # [B]

    @classmethod
    def first_in(cls, message: tf.Tensor) -> "_Selector":
        fenced = replace(message, _FIRST, b"\\1\xff\\2\xff\\3\xff\\4\xff\\5")
        # The fences at the end give every row all its columns.
        parts = split(tf.where(tf.equal(fenced, message), "", fenced) + b"\xff" * 4, b"\xff")
        start, head, branches, padding, rest = (parts[:, n] for n in range(5))
        cells = split(replace(branches, _BRANCH, b"\\1\xff\\2\xff\\3\xff") + b"\xff" * 3, b"\xff")
        cells = cells[:, : tf.shape(cells)[1] // 3 * 3]
        return cls(start, head, cells[:, ::3], cells[:, 1::3], cells[:, 2::3], padding, rest)

    def of_key(self, values: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        """[B, X]: `values` [B, W] of the branch for each of `keys` [B, X], or else of "other"."""
        merit = 2 * tf.cast(tf.equal(keys[:, :, None], self.keys[:, None]), tf.int32)
        merit += tf.cast(tf.equal(self.keys[:, None], "other"), tf.int32)
        return tf.gather(values, tf.argmax(merit, axis=2), batch_dims=1)

    def with_branches(self, keys: tf.Tensor, like: tf.Tensor | None = None) -> "_Selector":
        """With a branch for each of `keys`, which has the text of the branch for `like`."""
        texts = self.of_key(self.texts, keys if like is None else like)
        return self._replace(indents=self.of_key(self.indents, keys), keys=keys, texts=texts)

    def with_forms(self, forms: PluralForms) -> "_Selector":
        """A plural gets a branch for each of `forms`, and keeps those for exact numbers."""
        is_ordinal = contains(self.head, r",\s*selectordinal")[:, None]
        is_plural = contains(self.head, r",\s*plural")[:, None]
        cardinal, ordinal = (
            [name if name in names else "" for name in _CATEGORIES] for names in forms[:2]
        )
        added = tf.where(is_plural, cardinal, tf.where(is_ordinal, ordinal, ""))
        is_kept = ~(is_plural | is_ordinal) | contains(self.keys, "=")
        # "One file" is no text for 0 or for 21, so it gets a branch for exactly 1.
        both = self.of_key(self.texts, _rows(self.head, ["one", "other"]))
        one, other = tf.unstack(both, 2, axis=1)
        in_words = ~contains(one, "[#{]") & contains(other, "[#{]") & (not forms.one_is_alone)
        in_words = in_words[:, None] & is_plural
        lacks_exact = ~_has(self.keys, "=1") & ~contains(self.head, "offset")[:, None]
        exact = tf.where(in_words & lacks_exact, "=1", "")
        kept = tf.where(is_kept, self.keys, "")
        like = [kept, _rows(self.head, ["one"]), tf.where(in_words, "other", added)]
        return self.with_branches(tf.concat([kept, exact, added], 1), tf.concat(like, 1))

    def as_typed(self, typed: tf.Tensor) -> "_Selector":
        """With the branches `typed` [B, X] first. After "other" no more are added."""
        is_typed = tf.reduce_any(tf.equal(self.keys[:, :, None], typed[:, None]), axis=2)
        rest = tf.where(is_typed | _has(typed, "other"), "", self.keys)
        return self.with_branches(tf.concat([typed, rest], axis=1))

    def rewritten(self, message: tf.Tensor, whole_sentences: tf.Tensor | bool) -> tf.Tensor:
        """`message` with this selector done. Where asked, the text round it moves inside."""
        length = tf.strings.length
        lead = replace(self.before, rf"(?s)^(?:.*{_DONE})?\s*", "")
        trail = replace(self.after, rf"(?s)\s*(?:{_DONE}.*)?$", "")
        has_next = contains(trail, SELECTOR_START)
        has_sibling = has_next | contains(self.before, rf"\}}{_DONE}[^{_DONE}]*$")
        is_paired = contains(lead + trail, _PAIRED)
        lead = tf.where(is_paired, lead, replace(lead, r"(?s)^.*(?:[.!?]\s|\n)\s*", ""))
        sentence = replace(trail, r"(?s)([.!?])\s.*|\s*\n.*", r"\1")
        trail = tf.where(has_next, "", tf.where(is_paired, trail, sentence))
        # Inside a branch, "#" would be another number.
        moves = whole_sentences & contains(lead + trail, r"\pL") & ~contains(lead + trail, "#")
        moves &= ~(is_paired & has_sibling)
        lead, trail = tf.where(moves, lead, ""), tf.where(moves, trail, "")
        texts = lead[:, None] + self.texts + trail[:, None]
        branches = self.indents + self.keys + (" {" + _DONE) + texts + (_DONE + "}")
        parts = [
            before(self.before, length(self.before) - length(lead)),
            ("{" + _DONE) + self.head,
            tf.strings.reduce_join(tf.where(tf.equal(self.keys, ""), "", branches), axis=1),
            self.padding + ("}" + _DONE),
            after(self.after, length(trail)),
        ]
        return tf.where(tf.equal(self.head, ""), message, tf.strings.join(parts))


def for_language(
    find: SpanFinder, message: tf.Tensor, forms: PluralForms | None, prefix: tf.Tensor
) -> tf.Tensor:
    """[B]: as the module says, and shaped as a translator's `prefix` has begun it.

    Without `forms`, a plural keeps its branches.
    """

    def step(text: tf.Tensor, prefix: tf.Tensor) -> list[tf.Tensor]:
        selector = _Selector.first_in(text)
        selector = selector.with_forms(forms) if forms else selector
        syntax = find(prefix).texts
        has_key = full_match(syntax, SELECTOR) & contains(syntax, r"\{$")
        keys = replace(syntax, rf"(?s).*?({BRANCH_KEY})\s*\{{$", r"\1")
        has_several = contains(prefix, f"(?:{SELECTOR_START}(?s:.*)){{2}}")
        is_followed = ~contains(text, _DONE) & ~has_several
        selector = selector.as_typed(tf.where(has_key & is_followed[:, None], keys, ""))
        return [selector.rewritten(text, ~contains(prefix, r"^\s*[^\s{]")), prefix]

    return _until_done(step, [message, prefix])[0]


def alike(source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
    """Pairs [B] in whole sentences, where each source has its target's branches in their order."""

    def step(source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
        ours, theirs = _Selector.first_in(source), _Selector.first_in(target)
        agree = tf.equal(*(replace(s.head, r"\s", "") for s in (ours, theirs)))
        # The reverse of `with_forms`: a branch without the count translates one without it.
        like = tf.where(tf.equal(theirs.keys, "=1") & ~_has(ours.keys, "=1"), "one", theirs.keys)
        counted = contains(theirs.texts, "#") & ~contains(ours.of_key(ours.texts, like), "[#{]")
        ours = ours.with_branches(theirs.keys, tf.where(counted, "other", like))
        sides = zip((ours, theirs), (source, target), strict=True)
        return [tf.where(agree, side.rewritten(text, True), text) for side, text in sides]

    return _until_done(step, [source, target])


def counts(
    messages: tf.Tensor, owners: tf.Tensor, starts: tf.Tensor, heads: tf.Tensor
) -> tf.Tensor:
    """[N]: a number that the branch which holds each piece is for, or "".

    A piece begins at byte `starts` of message `owners`, with the margin `heads`.
    """
    plurals = tf.where(contains(messages, SELECTOR_START), messages, "")
    text = before(tf.gather(plurals, owners), starts + tf.strings.length(heads))
    key = "|".join([*_CATEGORIES, r"=\d\d?"])
    found = replace(text, rf"(?s)^.*[\s,}}]({key})\s*\{{.*$|^.*$", r"\1")
    same = tf.equal(found[:, None], list(_EXAMPLES))
    example = tf.strings.reduce_join(tf.where(same, list(_EXAMPLES.values()), ""), axis=1)
    return example + replace(found, r"^(?:=|\pL+)", "")


def _until_done(step: Callable[..., list[tf.Tensor]], texts: list[tf.Tensor]) -> list[tf.Tensor]:
    step = as_one_operation(step, *[tf.TensorSpec([None], tf.string)] * len(texts))
    is_message = contains(texts[0], SELECTOR_START) & ~contains(tf.strings.join(texts), _DONE)

    def advance(_: tf.Tensor, *old: tf.Tensor) -> list[tf.Tensor]:
        goes_on = is_message & (tf.strings.length(old[0]) < _MOST_BYTES)
        new = [tf.where(goes_on, a, b) for a, b in zip(step(*old), old, strict=True)]
        return [tf.reduce_any(tf.not_equal(new[0], old[0])), *new]

    _, *done = tf.while_loop(
        lambda changed, *_: changed,
        advance,
        [tf.reduce_any(is_message), *texts],
        shape_invariants=[tf.TensorShape([]), *[tf.TensorShape([None])] * len(texts)],
        maximum_iterations=_MOST_SELECTORS,
    )
    return [tf.where(is_message, replace(t, _DONE, ""), t) for t in done]


def _rows(like: tf.Tensor, row: list[str]) -> tf.Tensor:
    return tf.zeros_like(like)[:, None] + row


def _has(keys: tf.Tensor, key: str) -> tf.Tensor:
    return tf.reduce_any(tf.equal(keys, key), axis=1, keepdims=True)
