"""Finds the terms of a source, and the form in which each is wanted.

B: segments, W: their words, X: the terms that occur in them, K: results.
"""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.grammar.terms import USE
from seq2seq_online.graph import as_one_operation
from seq2seq_online.models.history import of_rows
from seq2seq_online.terms.glossary import Glossary, Rows, Table
from seq2seq_online.terms.stems import language_of
from seq2seq_online.terms.words import Words, rewritten
from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.text.strings import (
    after,
    between,
    contains,
    filler,
    full_match,
    hashed,
    replace,
    valid_utf8,
)

_MOST_WORDS = 24  # of a term. In Chinese and Japanese, each character is one.
_MOST_FOUND = 4096  # in one call; the work on them grows with the square of this
_ACRONYM = r"\p{Lu}.*\p{Lu}"


class Found(NamedTuple):
    """Each [X], in the order of their segments and their places there."""

    owners: tf.Tensor
    starts: tf.Tensor  # in bytes, in the text that the model is shown
    shown: tf.Tensor  # what stands there
    form: tf.Tensor  # the target, in the number and case of that place
    source: tf.Tensor  # these three are as the glossary has them
    target: tf.Tensor
    kind: tf.Tensor

    @classmethod
    def none(cls) -> "Found":
        return cls(*[tf.zeros([0], tf.int32)] * 2, *[tf.zeros([0], tf.string)] * 5)

    def only(self, chosen: tf.Tensor) -> "Found":
        return of_rows(self, tf.where(chosen)[:, 0])


class Matcher:
    """A pretrained model is shown a term's target in the place of its source.

    It copies that, puts it in order and makes the words round it agree, as no constraint on its
    output could. A model that was trained here has never read the target language, so it is not.
    """

    def __init__(self, find: SpanFinder, languages: Sequence[str]) -> None:
        self.glossary, self._find = Glossary(), find
        self.ours, self.theirs = map(language_of, languages)
        texts = tf.TensorSpec([None], tf.string)
        table = Table(tf.TensorSpec([None], tf.int64), texts)
        self._search = as_one_operation(self._found_in, texts, table)

    def __call__(self, text: tf.Tensor, own: Table | None = None) -> tuple[tf.Tensor, Found]:
        """`text` [B] as the model is to see it, and its terms. Those of the call are `own`."""
        table = own or Table.none()
        return tf.cond(
            (tf.size(self.glossary.keys) + tf.size(table.keys) > 0) & (tf.size(text) > 0),
            lambda: self._search(text, table),
            lambda: (text, Found.none()),
        )

    def report(self, found: Found, translations: tf.Tensor) -> tf.Tensor:
        """[B, K]: a line for each term, which ends in whether that translation honours it."""

        def lines() -> tf.Tensor:
            count, width = tf.shape(translations)[0], tf.shape(translations)[1]
            unmarked = replace(tf.gather(translations, found.owners), "[&_~]", "")
            words = Words.of(tf.reshape(unmarked, [-1]), self.theirs)
            keys = Words.of(replace(found.form, "[&_~]", ""), self.theirs).stems
            keys = tf.reshape(keys[:, None] + tf.zeros_like(unmarked), [-1, 1])
            written = tf.reshape(tf.reduce_any(words.begin(keys), [1, 2]), [-1, width])  # [X, K]
            is_use = tf.equal(found.kind, USE)[:, None]
            # Of the targets that one source may have, the first that was written, or the first.
            name = tf.strings.join([tf.as_string(found.owners), found.source, found.kind], "\t")
            group = tf.unique(name + tf.where(is_use[:, 0], "", found.target)).idx
            turn = tf.range(tf.size(group))[:, None]
            rank = turn + tf.where(written, 0, tf.size(group))
            best = tf.gather(tf.math.unsorted_segment_min(rank, group, tf.size(group)), group)
            line = Rows(found.source, found.target, found.kind).lines()[:, None]
            line += tf.where(tf.equal(written, is_use), "\t1\n", "\t0\n")
            line = tf.where(tf.equal(rank, best), line, "")
            joined = tf.strings.unsorted_segment_join(line, found.owners, count)
            return replace(joined, "\n$", "")

        return tf.cond(tf.size(found.owners) > 0, lines, lambda: tf.zeros_like(translations))

    def _found_in(self, text: tf.Tensor, own: Table) -> tuple[tf.Tensor, Found]:
        words = Words.of(text, self.ours)
        width = tf.shape(words.starts)[1]
        first = tf.range(width)[:, None] + tf.zeros([_MOST_WORDS], tf.int32)
        last = first + tf.range(_MOST_WORDS)
        at = tf.cast(tf.where(last < words.counts[:, None, None]), tf.int32)
        owners, first, last = at[:, 0], at[:, 1], at[:, 1] + at[:, 2]

        def of_word(values: tf.Tensor, place: tf.Tensor) -> tf.Tensor:
            return tf.gather_nd(values, tf.stack([owners, place], axis=1))

        offsets = of_word(words.offsets, first), of_word(words.offsets, last + 1)
        stems = between(tf.gather(words.stems, owners), *offsets)
        keys = hashed(stems)
        stored = self.glossary.table().find(keys)
        given = own.find(tf.bitwise.bitwise_xor(keys, tf.cast(owners, tf.int64)))
        which, lines = (tf.concat(parts, 0) for parts in zip(stored, given, strict=True))
        is_own = tf.cast(tf.range(tf.size(which)) >= tf.size(stored[0]), tf.int32)
        order = tf.math.top_k(-which, tf.minimum(tf.size(which), _MOST_FOUND)).indices
        which, lines, is_own = of_rows((which, lines, is_own), order)
        owners, first, last, stems = of_rows((owners, first, last, stems), which)

        def examine() -> tuple[tf.Tensor, Found]:
            starts, ends = of_word(words.starts, first), of_word(words.ends, last)
            whole, rows = tf.gather(text, owners), Rows.parse(lines)
            shown = between(whole, starts, ends)
            lead = between(whole, 0 * starts, starts)
            opens = contains(lead, r"""(?:^|[.!?:\n]\s|[\n{>])[^\pL\pN→]*$""")
            found = Found(owners, starts, shown, self._form(rows, shown, opens), *rows)
            applies = self._is_that_term(rows, shown) & self._is_text(text, owners, starts, ends)
            applies &= tf.equal(Words.of(rows.source, self.ours).stems, stems)
            # More words win, then a call's own term, then one in the text's own number and case.
            same_length = tf.equal(tf.strings.length(shown), tf.strings.length(rows.source))
            merits = [last - first, is_own, same_length, tf.equal(shown, rows.source)]
            rank = sum(tf.cast(merit, tf.int32) * 2 ** (3 - n) for n, merit in enumerate(merits))
            found = found.only(applies & ~_is_outranked(found, ends, applies, rank))
            return _substituted(text, found) if self._find.stand_ins else (text, found)

        return tf.cond(tf.size(which) > 0, examine, lambda: (text, Found.none()))

    def _is_that_term(self, rows: Rows, shown: tf.Tensor) -> tf.Tensor:
        """A name that is kept, and an acronym, are told from a word by their capitals."""
        keeps_case = tf.equal(rows.source, rows.target) | contains(rows.source, f"^{_ACRONYM}$")
        keeps_case &= contains(rows.source, r"\p{Lu}")
        fits = ~keeps_case | contains(shown, r"\p{Lu}")
        fits &= ~full_match(rows.source, r"\p{Lu}+") | contains(shown, _ACRONYM)
        longer = tf.strings.length(shown) - tf.strings.length(rows.source)
        if self.ours.lengthens:
            fits &= longer >= 0
        if self.theirs.infinitive:  # "assigns" is no plural of "assign"
            is_verb = full_match(rows.target, f"(?i:{self.theirs.infinitive})")
            fits &= ~(is_verb & _is_plural(rows.source, shown) & tf.equal(rows.kind, USE))
        return fits

    def _is_text(
        self, text: tf.Tensor, owners: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor
    ) -> tf.Tensor:
        """Whether each has a letter outside all spans, and cuts none in two."""
        spans = self._find(text, None)
        hidden = " " + tf.gather(spans.joined(filler("\x01", spans.texts)), owners) + " "
        cuts = [tf.equal(between(hidden, at, at + 2), "\x01\x01") for at in (starts, ends)]
        inside = valid_utf8(between(hidden, starts + 1, ends + 1), "ignore")
        return contains(inside, r"\pL") & ~cuts[0] & ~cuts[1]

    def _form(self, rows: Rows, shown: tf.Tensor, opens: tf.Tensor) -> tf.Tensor:
        """A capital that only `opens` a sentence is not the term's own, so the form lacks it."""
        plural = rewritten(rows.target, self.theirs.plural)
        form = tf.where(_is_plural(rows.source, shown), plural, rows.target)
        is_capital = contains(shown, r"^\p{Lu}")
        # Some glossaries begin every entry with a capital.
        both = contains(rows.source, r"^\p{Lu}\p{Ll}") & contains(form, r"^\p{Lu}[^\p{Lu}]*$")
        if not self.theirs.capitalises_nouns:
            form = tf.where(both & ~is_capital, tf.strings.lower(form, "utf-8"), form)
        is_small = ~contains(rows.source, r"^\p{Lu}") & ~contains(form, r"\p{Lu}")
        is_title = is_capital & ~opens & is_small
        form = tf.where(is_title, capitalised(form), form)
        return tf.where(tf.equal(rows.source, rows.target), shown, form)


def capitalised(text: tf.Tensor) -> tf.Tensor:
    first = replace(text, "(?s)^(.?).*", r"\1")
    raised = tf.strings.upper(first, "utf-8") + after(text, tf.strings.length(first))
    return tf.where(contains(text, r"^\p{Ll}+\p{Lu}"), text, raised)  # as "iPhone" never is


def _is_plural(source: tf.Tensor, shown: tf.Tensor) -> tf.Tensor:
    is_longer = tf.strings.length(shown) > tf.strings.length(source)
    return is_longer & contains(shown, r"[sxSX](?: |$)") & ~contains(source, "[^su]s$")


def _is_outranked(found: Found, ends: tf.Tensor, applies: tf.Tensor, rank: tf.Tensor) -> tf.Tensor:
    """[X]: whether a better term to use has some of the same words. Of equals, the earlier wins."""
    competes, starts = applies & tf.equal(found.kind, USE), found.starts
    overlap = tf.equal(found.owners[:, None], found.owners) & (starts[:, None] < ends)
    overlap &= (starts < ends[:, None]) & competes[:, None] & competes
    better = (rank > rank[:, None]) | (tf.equal(rank, rank[:, None]) & (starts < starts[:, None]))
    return tf.reduce_any(overlap & better, axis=1)


def _substituted(text: tf.Tensor, found: Found) -> tuple[tf.Tensor, Found]:
    """`text` with the form of each term that has only one."""
    length, is_use = tf.strings.length, tf.equal(found.kind, USE)
    together = tf.equal(found.owners[:, None], found.owners)
    rivals = together & tf.equal(found.starts[:, None], found.starts) & is_use
    chosen = is_use & (tf.reduce_sum(tf.cast(rivals, tf.int32), axis=1) < 2)
    new = tf.where(contains(found.shown, r"^\p{Lu}"), capitalised(found.form), found.form)
    whole = tf.gather(text, found.owners)
    shouts = contains(found.shown, _ACRONYM) & ~contains(whole, r"\p{Ll}")
    new = tf.where(shouts, tf.strings.upper(new, "utf-8"), new)
    new = tf.where(chosen, new, found.shown)
    earlier = together & chosen & (found.starts < found.starts[:, None])
    ends = found.starts + length(found.shown)
    begins = tf.maximum(tf.reduce_max(tf.where(earlier, ends, 0), axis=1), 0)
    parts = tf.where(chosen, between(whole, begins, found.starts) + new, "")
    done = tf.math.unsorted_segment_max(tf.where(chosen, ends, 0), found.owners, tf.size(text))
    joined = tf.strings.unsorted_segment_join(parts, found.owners, tf.size(text))
    shifts = tf.reduce_sum(tf.where(earlier, length(new) - length(found.shown), 0), axis=1)
    moved = found._replace(starts=found.starts + shifts, shown=new)
    return joined + after(text, tf.maximum(done, 0)), moved
