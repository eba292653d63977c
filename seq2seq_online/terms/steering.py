"""Has a search write its sentences' terms, and no forbidden one.

While the model looks at a term's source and is about to begin a word, most of the probability of
every word but an article goes to the term's first token. A hypothesis that takes it goes on through
the term as surely as it began. One that would end with a term still owed must write it first.

What has been written is read from the text, by stems, so a term counts however it is cut into
tokens or inflected. N: sentences, F: terms of each, L: their tokens, S: source tokens,
R: hypotheses, V: vocabulary.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq_online.grammar.patterns import UNSPACED, WORD_CHARACTER
from seq2seq_online.graph import Nest
from seq2seq_online.models.base import Step
from seq2seq_online.models.history import of_rows
from seq2seq_online.models.products import batch_product
from seq2seq_online.terms.languages import Language
from seq2seq_online.terms.wanted import Wanted
from seq2seq_online.terms.words import Words
from seq2seq_online.text.codec import Codec
from seq2seq_online.text.strings import contains, full_match, valid_utf8
from seq2seq_online.text.subwords import END

# In nats. It is finite, so that a search which cannot obey still ends, and says so.
_BARRED = -1e3
_AFTERMATH = 5  # the steps for which the last term is watched, lest it be run on or said again
_TINY, _UNSURE = 1e-30, 0.003
_RUN_ON = -20.0  # for making another word of a term, or of a forbidden one
_UNCHANGED = -1e30  # below any log-probability


class Pull(NamedTuple):
    """Chosen on dev."""

    least: float  # the attention on a term's source at which the pull begins,
    most: float  # and at which it is full
    share: float  # of the other words' probability that it then takes
    opinion: float  # the power of the model's own probability that a term's token keeps
    stranded: float  # the probability that a term keeps where the model wanted to end
    again: float  # the share that other words lose where the term is written already


PULLS = {
    "trained here": Pull(0.2, 0.5, 0.999, 0.03, 0.1, 0.9),
    "shown the target": Pull(0.3, 0.7, 0.3, 0.1, 0.01, 0.0),
}


class _Progress(NamedTuple):
    text: tf.Tensor  # [R]: all that is written, but for the last token
    steps: tf.Tensor  # [R]
    # Each [R, F]. If a hypothesis takes a term's `token`, it is `sure` to be inside that term.
    token: tf.Tensor
    sure: tf.Tensor
    cursor: tf.Tensor  # that token's place in the term's flat `ids`
    held: tf.Tensor  # how often the term was written when it was last pulled in
    idle: tf.Tensor  # [R]: for how many steps there has been nothing left to do


class _Ending(NamedTuple):
    """How each hypothesis's text ends, [R, 1]."""

    variant: tf.Tensor  # of a term's `ids` that can follow it
    touches: tf.Tensor  # the next word needs no space
    elided: tf.Tensor  # it must begin with a vowel,
    unelided: tf.Tensor  # or must not

    @classmethod
    def of(cls, text: tf.Tensor) -> "_Ending":
        text = valid_utf8(text)[:, None]
        touches = contains(text, rf"""['’("“«/\xa0{UNSPACED}-]$""")
        variant = tf.where(touches, 2, tf.cast(contains(text, r"\pL"), tf.int32))
        elided = contains(text, r"(?i:\b[ld]['’]$)")
        return cls(variant, touches, elided, contains(text, "(?i: (?:le|la|de|du)$)"))


class Steering:
    def __init__(self, codec: Codec, language: Language, attends: bool) -> None:
        self._codec, self._attends = codec, attends
        self._pull = PULLS["shown the target" if codec.find_spans.stand_ins else "trained here"]
        self._language = language
        spellings = valid_utf8(codec.target.spellings)

        def matches(pattern: str) -> tf.Tensor:
            return full_match(spellings, pattern)

        articles = "|".join(self._language.articles.split()) or r"\pL\pL?"
        begins_word = matches(r" (?:\pL.*)?") & ~matches(f"(?i: (?:{articles})['’]?)")
        is_letter = matches(rf"(?:{WORD_CHARACTER}|[{UNSPACED}]|\x{{fffd}}).*")
        is_end = tf.equal(tf.range(codec.target.size), END)
        # [1, 5, V]: the tokens that begin a word after a word, and after a sign; that end the text;
        # that end it or its sentence; and that leave the last word as it is.
        kinds = [begins_word, begins_word | is_letter, is_end, is_end | matches(" ?[.!?。]+")]
        self._kinds = tf.cast([[*kinds, ~is_letter]], tf.float32)
        self._by_token = tf.transpose(self._kinds, [0, 2, 1])

    def at_once(self, wanted: Wanted) -> tf.Tensor:
        """[N]: the sentences to steer in their first search. Others are first left alone.

        A pull is blunt. Where the model or its memory knows the terms, it does better without.
        """
        needs_it = tf.reduce_any(wanted.forbidden | wanted.is_all, axis=1)
        return needs_it | self._codec.find_spans.stand_ins

    def has_all(self, wanted: Wanted, ids: tf.Tensor) -> tf.Tensor:
        """[N, K]: whether results [N, K, L] have each term to use, as often as its source."""
        owners = tf.repeat(tf.range(tf.shape(ids)[0]), tf.shape(ids)[1])
        rows = of_rows(wanted, owners)
        written, _ = self._written(tf.reshape(self._codec.target.spell(ids), [-1]), rows)
        return tf.reshape(~_any(rows.to_use & (written < rows.times)), tf.shape(ids)[:2])

    def start(self, wanted: Wanted, head: tf.Tensor) -> _Progress:
        """Before the last token of a prefix's `head` [N, T], or if T is 0, before the first."""
        zeros = tf.zeros_like(wanted.sizes)
        text, steps = self._codec.target.spell(head[:, :-1]), zeros[:, 0] + tf.shape(head)[1]
        none = tf.cast(zeros, tf.float32)
        return _Progress(text, steps, zeros, none, zeros, none, 0 * steps)

    def steer(
        self, aligning: Step, wanted: Wanted, typed: tf.Tensor, deadlines: tf.Tensor, width: Any
    ) -> Step:
        """A step for `width` hypotheses of each sentence. Its state gains a progress.

        Nothing is changed within the `typed` bytes [N]. All is written by the `deadlines` [N].
        """
        owners = tf.range(tf.size(typed) * width) // width
        rows = of_rows((wanted, typed, deadlines), owners)
        has_terms = tf.reduce_any(tf.not_equal(rows[0].keys, ""), axis=1)

        def step(previous: tf.Tensor, carried: Nest) -> tuple[tf.Tensor, Nest]:
            (log_probs, alignment), state = aligning(previous, carried[0])
            steered, progress = tf.cond(
                tf.reduce_any(has_terms & (carried[1].idle < _AFTERMATH)),
                lambda: self._steered(log_probs, alignment, previous, carried[1], *rows),
                lambda: (log_probs, carried[1]),
            )
            steered.set_shape(log_probs.shape)
            return steered, (state, progress)

        return step

    def _steered(
        self,
        log_probs: tf.Tensor,
        alignment: tf.Tensor,
        previous: tf.Tensor,
        before: _Progress,
        wanted: Wanted,
        typed: tf.Tensor,
        deadline: tf.Tensor,
    ) -> tuple[tf.Tensor, _Progress]:
        pull, text = self._pull, before.text + tf.gather(self._codec.target.spellings, previous)
        is_free = (tf.strings.length(text) >= typed)[:, None]
        to_use, forbidden = wanted.to_use & is_free, wanted.forbidden & is_free
        written, is_last = self._written(text, wanted)
        owed, ending = to_use & (written < 1), _Ending.of(text)
        owes = _any(owed)

        # The token that each term would write now: its next, or else its first.
        ids = tf.reshape(wanted.ids, [*tf.unstack(tf.shape(wanted.keys), 2), -1])
        follows = tf.equal(previous[:, None], before.token) & (before.sure > _UNSURE)
        goes_on = follows & (_at(ids, before.cursor + 1) > END)
        held = tf.where(to_use & is_last & follows, written, before.held)
        cursor = tf.where(goes_on, before.cursor + 1, ending.variant * tf.shape(wanted.ids)[3])
        token = _at(ids, cursor)
        own = tf.gather(log_probs, token, batch_dims=1)
        inside = _at_most(1.0, tf.where(goes_on & to_use, before.sure, 0.0))
        outside = tf.maximum(1 - _sum(inside), 0.0)

        # Where a term begins, it takes from the other words, from the ending, or from everything.
        looks = self._looks(alignment, wanted, before.steps)
        choice = tf.exp(0.5 * tf.maximum(own, -60.0))
        choice /= _weighed(wanted.rivals, choice) + _TINY
        may_begin = to_use & (written < wanted.times) & ~goes_on
        taken = _at_most(pull.share, tf.where(may_begin, pull.share * looks * choice, 0.0))
        turn = tf.where(owed & ~goes_on, choice, 0.0)
        turn = tf.math.divide_no_nan(turn, _sum(turn))
        masses = batch_product(tf.exp(log_probs)[None], self._by_token)[0]
        begun = taken * tf.where(ending.touches, masses[:, 1:2], masses[:, :1])
        would_end = tf.where(wanted.stops_inside, masses[:, 2:3], masses[:, 3:4])
        begun += turn * pull.stranded * would_end
        if self._language.elides:
            begun *= tf.where(tf.where(wanted.vowel, ending.unelided, ending.elided), _UNSURE, 1.0)
        to_write = _sum(tf.where(owed, tf.reduce_max(wanted.lengths, axis=2), 0))
        is_label = _any(wanted.is_all) & (typed < 1)[:, None]
        must = owes & (is_label | (before.steps[:, None] + to_write >= deadline[:, None]))
        gained = inside + outside * tf.where(must, turn, begun)

        # What is left to the model's own choices.
        again = tf.where(to_use & ~may_begin & ~goes_on, pull.again * looks, 0.0)
        kept = (1 - _sum(taken)) * (1 - tf.reduce_max(again, axis=1, keepdims=True))
        is_stuck = _any(forbidden & is_last) & ~_any(to_use & is_last)
        by_kind = [
            tf.math.log(kept + _TINY) * tf.where(ending.touches, [0.0, 1.0], [1.0, 0.0]),
            tf.where(owes, _BARRED, 0.0) * tf.where(wanted.stops_inside, [1.0, 0.0], [0.0, 1.0]),
            tf.where(is_stuck, _BARRED, 0.0),
        ]
        is_over = is_label & ~owes & (outside > 0.5)
        left = tf.where(must | is_over | (outside < 1e-3), _BARRED, tf.math.log(outside + _TINY))
        steered = log_probs + batch_product(tf.concat(by_kind, 1)[None], self._kinds)[0] + left
        # A forbidden word is stopped early if it can be, or it would have to go on as another.
        is_barred = (looks > 0) & (tf.gather(self._codec.target.byte_lengths, token) > 3)
        is_barred = forbidden & (is_barred | (_at(ids, cursor + 1) <= END))
        rows = tf.range(tf.size(text))[:, None] + 0 * token
        cells = tf.stack([rows, token], axis=2)
        steered = tf.tensor_scatter_nd_min(steered, cells, tf.where(is_barred, _BARRED, 0.0))

        # Terms may have a token in common, with each other and with those choices.
        alike = tf.cast(tf.equal(token[:, :, None], token[:, None]), tf.float32)
        unpulled = tf.exp(tf.gather_nd(steered, cells))
        sure = gained / (_weighed(alike, gained) + unpulled + _TINY)
        gained *= tf.exp(pull.opinion * tf.maximum(own, -20.0))
        raised = tf.minimum(tf.math.log(_weighed(alike, gained) + unpulled + _TINY), 0.0)
        raised = [tf.where(gained > 0, raised, _UNCHANGED), tf.where(is_over, 0.0, _UNCHANGED)]
        cells = tf.concat([cells, tf.stack([rows[:, :1], 0 * rows[:, :1] + END], axis=2)], axis=1)
        steered = tf.tensor_scatter_nd_max(steered, cells, tf.concat(raised, axis=1))
        sure = tf.where(wanted.forbidden, 1.0, sure)
        steered += tf.where(is_stuck | _any(written < before.held), _RUN_ON, 0.0)
        is_busy = _any(wanted.forbidden | (wanted.to_use & (written < wanted.times)) | goes_on)
        idle = tf.where(is_busy[:, 0], 0, before.idle + 1)
        # What one hypothesis gets must not depend on whether others still need these steps.
        is_done = before.idle >= _AFTERMATH
        steered = tf.where(is_done[:, None], log_probs, steered)
        idle = tf.where(is_done, _AFTERMATH, idle)
        return steered, _Progress(text, before.steps + 1, token, sure, cursor, held, idle)

    def _written(self, text: tf.Tensor, wanted: Wanted) -> tuple[tf.Tensor, tf.Tensor]:
        """[R, F]: how often `text` has each term or a rival, and whether it ends with the term."""
        words = Words.of(text, self._language)
        begins = words.begin(wanted.keys)  # [R, W, F]
        at_end = tf.equal(words.ends_after(wanted.sizes), tf.strings.length(text)[:, None, None])
        times = tf.reduce_sum(tf.cast(begins, tf.float32), axis=1)
        return _weighed(wanted.rivals, times), tf.reduce_any(begins & at_end, axis=1)

    def _looks(self, alignment: tf.Tensor, wanted: Wanted, steps: tf.Tensor) -> tf.Tensor:
        """[R, F]: from 0 to 1, how far the model looks at each term's source.

        One without attention is taken to read its source at the pace at which it writes.
        """
        if not self._attends:
            distance = tf.cast(tf.range(tf.shape(alignment)[1]) - steps[:, None], tf.float32)
            return 0.7 * tf.reduce_max(wanted.places * tf.exp(-(distance[:, None] ** 2) / 8), 2)
        looks, pull = _weighed(wanted.places, alignment), self._pull
        return tf.clip_by_value((looks - pull.least) / (pull.most - pull.least), 0.0, 1.0)


def _at(ids: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """[R, F, X] and [R, F] -> [R, F]."""
    return tf.gather(ids, tf.minimum(places, tf.shape(ids)[2] - 1), batch_dims=2)


def _weighed(weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """[R, F, X] and [R, X] -> [R, F]. A matrix product costs more than this to begin."""
    return tf.reduce_sum(weights * values[:, None], axis=2)


def _any(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_any(values, axis=1, keepdims=True)


def _sum(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(values, axis=1, keepdims=True)


def _at_most(total: float, shares: tf.Tensor) -> tf.Tensor:
    return shares / tf.maximum(_sum(shares) / total, 1.0)
