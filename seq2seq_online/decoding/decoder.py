"""A model with its tokenizers: strings in, strings and scores out. B: segments, N: pieces."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq_online.config.settings import DEFAULT_BEAM, DecodingSettings
from seq2seq_online.decoding.beam import IMPOSSIBLE, Hypotheses, beam_search, is_possible
from seq2seq_online.decoding.constraints import Constraints, room_for
from seq2seq_online.decoding.ensemble import Ensemble
from seq2seq_online.decoding.pieces import Pieces
from seq2seq_online.decoding.prefix import Prefix
from seq2seq_online.decoding.results import Candidates, PieceResults, join_pieces, with_certain
from seq2seq_online.decoding.segments import Conventions, Segments
from seq2seq_online.decoding.span_order import SpanOrder
from seq2seq_online.decoding.spelling import Spelling, free_characters, span_characters
from seq2seq_online.grammar.terms import FORBID
from seq2seq_online.graph import Nest, bucketed
from seq2seq_online.memory.cues import Trail
from seq2seq_online.memory.entries import Entries
from seq2seq_online.memory.memory import Memory
from seq2seq_online.memory.vote import vote_along, with_vote
from seq2seq_online.models import Seq2Seq
from seq2seq_online.models.base import Begun, Step, lengths, without_alignment
from seq2seq_online.models.history import of_rows
from seq2seq_online.terms.glossary import Table
from seq2seq_online.terms.matching import Found, Matcher
from seq2seq_online.terms.steering import Steering
from seq2seq_online.terms.wanted import Wanted, wanted_in
from seq2seq_online.text.codec import Codec
from seq2seq_online.text.strings import starts_with, valid_utf8
from seq2seq_online.text.tokenizer import with_end

_SPARE_TOKENS = 10  # on top of the length ratio, which is too tight for a short source
_COMPILED_SPANS = 16  # a sentence with more takes the plain graph
_BEST_FUZZY_MATCH = 0.99
# A pretrained model may pass over a stand-in. Hypotheses that do would fill the beam, and then
# ramble, since they cannot end. So each span is a debt of so many nats until it is written, which
# changes which hypotheses are kept, but not the log-probability of any that ends.
_STAND_IN_REWARD = 2.0  # chosen on dev: with more, tags come too early
# Such a model also knows sentences far better than labels. If any length could spread the cost of a
# bad start, "OK" would become a fluent sentence. So only this many tokens a source token count.
_CREDITED_RATIO = 2.0


class Prepared(NamedTuple):
    """Segments that are ready for the search."""

    segments: Segments
    pieces: Pieces
    prefix: Prefix
    cut: tf.Tensor  # [B]: at the limit on bytes
    terms: Found
    exact: tf.Tensor = None  # [B]: the remembered translation, or ""
    fits: tf.Tensor = None  # [B]: whether that starts with the prefix


class _Task(NamedTuple):
    """What one search is given, for N pieces. One whose cap is 0 is not searched."""

    ids: tf.Tensor
    spans: SpanOrder
    beam_sizes: tf.Tensor
    caps: tf.Tensor
    width: Any  # at least the largest beam size,
    capacity: tf.Tensor  # and the largest cap
    prefix: Prefix | None = None
    entries: Entries | None = None
    terms: Wanted | None = None


class Decoder:
    """Takes text that is valid UTF-8; `exporting` puts the guards in front of it.

        prepared = decoder.prepare(source=["Open the file."], prefix=["Abr"])
        decoder.translate(prepared, beam_size=[5]).translations  # [["Abra el archivo.", ...]]

    The lists stand for tensors.
    """

    def __init__(
        self,
        model: Seq2Seq | Ensemble,
        codec: Codec,
        settings: DecodingSettings,
        xla: bool = False,
        memory: Memory | None = None,
        languages: Sequence[str] = (),
        matcher: Matcher | None = None,
    ) -> None:
        self.model, self.codec, self.settings, self.xla = model, codec, settings, xla
        self.memory, self.conventions = memory, Conventions.of(languages, settings.localise_numbers)
        self.matcher = matcher
        self._steering = Steering(codec, matcher.theirs, model.attends) if matcher else None
        free = free_characters(languages)
        reward = _STAND_IN_REWARD if codec.find_spans.stand_ins else 0.0
        self._spelling = Spelling(
            codec.target.spellings.numpy(), codec.find_spans.enabled, free, reward
        )
        ids = tf.TensorSpec([1, None], tf.int32)
        entries = [Entries.spec()] if memory else []
        self.compiled_search = tf.function(
            self._search_one,
            input_signature=[ids, SpanOrder.spec(_COMPILED_SPANS), *entries],
            jit_compile=True,
            autograph=False,
        )

    def as_shown(self, source: tf.Tensor) -> tf.Tensor:
        """`source` [B] as the model sees it: a pretrained one is shown its terms' targets."""
        if self.matcher and self.codec.find_spans.stand_ins:
            return self.matcher(source)[0]
        return source

    def prepare(
        self,
        source: tf.Tensor,
        prefix: tf.Tensor,
        context: tf.Tensor | None = None,
        own_terms: Table | None = None,
    ) -> Prepared:
        """Each is [B]. A source past the limits is cut."""
        kept = valid_utf8(tf.strings.substr(source, 0, self.settings.max_bytes), "ignore")
        find, language = self.codec.find_spans, self.conventions.language
        segments = Segments(find, self.conventions, kept, prefix)
        most_words = self.settings.max_sentence_words
        shown, terms = segments.source, Found.none()
        if self.matcher:
            shown, terms = self.matcher(shown, own_terms)
        pieces = Pieces(find, shown, segments.prefix, most_words, language)
        start = Prefix(self.codec.target, pieces.prefix, pieces.space_follows)
        prepared = Prepared(segments, pieces, start, tf.not_equal(kept, source), terms)
        if not self.memory:
            return prepared
        context = tf.fill(tf.shape(source), "") if context is None else context
        exact = self.memory.exact(tf.where(prepared.cut, "", kept), context)
        return prepared._replace(exact=exact, fits=starts_with(exact, prefix))

    def translate(self, prepared: Prepared, beam_size: tf.Tensor) -> Candidates:
        """The best translations of each segment, with its own `beam_size` [B]."""
        found = self._translate(prepared, beam_size)
        if not self.matcher:
            return found._replace(term_report=tf.zeros_like(found.translations))
        report = self.matcher.report(prepared.terms, found.translations)
        return found._replace(term_report=tf.where(tf.equal(found.translations, ""), "", report))

    def best(self, source: tf.Tensor, beam_size: Any = DEFAULT_BEAM) -> list[tf.Tensor]:
        """The best translation of each of `source` [B], and whether it was cut at a limit."""
        prepared = self.prepare(source, tf.fill(tf.shape(source), ""))
        found = self.translate(prepared, tf.fill(tf.shape(source), beam_size))
        return [found.translations[:, 0], found.truncated]

    def _translate(self, prepared: Prepared, beam_size: tf.Tensor) -> Candidates:
        pieces, prefix, most = prepared.pieces, prepared.prefix, self.settings.max_source_tokens
        unread = pieces.settled & ~pieces.source.has_letters  # the rest count towards `match`
        ids, counts = self.codec.source.tokenize(tf.where(unread, "", pieces.text))
        ids = with_end(ids, tf.minimum(counts, most))
        entries, similarity = self.memory.recall(ids) if self.memory else (None, 0.0)
        spans = SpanOrder.of(pieces.source, pieces.used)
        if self.codec.find_spans.enabled:
            spans = spans.with_punctuation(pieces.shown, pieces.masked_prefix)
        reserve = room_for(spans.owed())
        caps = self._length_cap(lengths(ids) - 1, prefix.most_tokens, reserve)
        caps = tf.where(pieces.settled, 0, caps)
        width, beams = tf.maximum(tf.reduce_max(beam_size), 1), tf.gather(beam_size, pieces.owners)

        task = _Task(ids, spans, beams, caps, width, tf.reduce_max(caps), prefix, entries)

        def plain() -> tuple[Hypotheses, tf.Tensor]:
            terms = self._wanted(prepared, ids)
            longer = tf.where(pieces.settled, 0, caps + terms.tokens()) if terms else caps
            own = task._replace(caps=longer, capacity=tf.maximum(tf.reduce_max(longer), 0))
            return self._search_with(terms, own) if terms else self._search(own), longer

        if self.xla:
            usual = tf.equal(beams, DEFAULT_BEAM) & tf.equal(prefix.most_tokens, 0)
            usual &= ~pieces.settled & (tf.shape(spans.tokens)[1] <= _COMPILED_SPANS)
            eligible = tf.equal(tf.size(usual), 1) & tf.reduce_all(usual)
            eligible &= tf.size(prepared.terms.owners) < 1
            found, caps = bucketed(
                lambda ids: (self._run_compiled(ids, spans.padded(_COMPILED_SPANS), entries), caps),
                plain,
                [ids],
                eligible,
            )
        else:
            found, caps = plain()

        # A settled piece has one translation, which is certain.
        settled = pieces.settled[:, None]
        capped = ~pieces.settled & ((lengths(found.ids[:, 0]) >= caps - reserve) | (counts > most))
        texts, was_mended = pieces.translations(self.codec.target.spell(found.ids))
        # A text that was mended is not the one that was scored, so only the best may be such.
        is_best = tf.equal(tf.range(width), 0)
        results = PieceResults(
            texts=texts,
            log_probs=tf.where(settled, 0.0, found.log_probs),
            scores=tf.where(settled, 0.0, found.scores),
            real=tf.where(settled, is_best, is_possible(found.scores) & (is_best | ~was_mended)),
            searched=~pieces.settled,
            truncated=capped | pieces.cut | tf.gather(prepared.cut, pieces.owners),
        )
        candidates = join_pieces(results, pieces.counts)
        restored = prepared.segments.restored(candidates.translations)
        candidates = candidates._replace(translations=restored)

        sizes = tf.cast(counts, tf.float32)
        matched, total = (
            tf.math.unsorted_segment_sum(tokens, pieces.owners, tf.size(prepared.cut))
            for tokens in (similarity * sizes, sizes)
        )
        match = tf.minimum(tf.math.divide_no_nan(matched, total), _BEST_FUZZY_MATCH)
        if not self.memory:
            return candidates._replace(match=match)
        certain = tf.where(prepared.fits, prepared.exact, "")
        candidates = with_certain(candidates, certain, beam_size)
        return candidates._replace(match=tf.where(tf.equal(prepared.exact, ""), match, 1.0))

    def _wanted(self, prepared: Prepared, ids: tf.Tensor) -> Wanted | None:
        if not (matcher := self.matcher):
            return None
        terms, pieces = prepared.terms, prepared.pieces

        def wanted() -> Wanted:
            places = tf.range(tf.size(pieces.owners))[:, None]
            applies = tf.equal(places, pieces.holding(terms.owners, terms.starts))
            # A word that is forbidden in one sentence is so in the whole segment.
            applies |= tf.equal(pieces.owners[:, None], terms.owners) & tf.equal(terms.kind, FORBID)
            piece, term = tf.unstack(tf.cast(tf.where(applies), tf.int32), 2, axis=1)
            return wanted_in(self.codec, matcher, of_rows(terms, term), piece, pieces.source, ids)

        return tf.cond(tf.size(terms.owners) > 0, wanted, lambda: Wanted.none(ids))

    def warm_up_search(self, ids: tf.Tensor) -> tf.Tensor:
        """Runs the compiled search on ids [1, L], without spans."""
        specs = SpanOrder.spec(_COMPILED_SPANS)
        blank = SpanOrder(*(tf.zeros(spec.shape, spec.dtype) for spec in specs))
        entries = Entries.none(ids) if self.memory else None
        return self._run_compiled(ids, blank._replace(used=blank.used + 1), entries).scores[0, 0]

    def _run_compiled(self, ids: tf.Tensor, spans: SpanOrder, entries: Entries | None) -> Any:
        padded = [entries.padded(tf.shape(ids)[1])] if entries else []
        return self.compiled_search(ids, spans, *padded)

    def _length_cap(self, source_tokens: Any, prefix_tokens: Any, reserve: Any) -> tf.Tensor:
        """The prefix, and the `reserve` that the spans need, outrank `max_target_tokens`."""
        limits = self.settings
        scaled = tf.cast(tf.cast(source_tokens, tf.float32) * limits.max_length_ratio, tf.int32)
        cap = tf.maximum(scaled + _SPARE_TOKENS + prefix_tokens + reserve, limits.min_target_tokens)
        return tf.maximum(tf.minimum(cap, limits.max_target_tokens), prefix_tokens + reserve)

    def _search_one(self, ids: tf.Tensor, spans: SpanOrder, *entries: Entries) -> Hypotheses:
        capacity = self._length_cap(tf.shape(ids)[1], 0, room_for(tf.constant(_COMPILED_SPANS)))
        caps = self._length_cap(lengths(ids) - 1, 0, room_for(spans.owed()))
        beams = tf.constant([DEFAULT_BEAM])
        own = entries[0] if entries else None
        return self._search(_Task(ids, spans, beams, caps, DEFAULT_BEAM, capacity, entries=own))

    def _search_with(self, terms: Wanted, task: _Task) -> Hypotheses:
        """Searches a second time, with steering, the pieces whose best result lacks a term."""
        steering = self._steering
        assert steering
        loose = task.spans.loose | span_characters(terms.text)
        task = task._replace(spans=task.spans._replace(loose=loose))

        def attempt(pending: tf.Tensor, steered: tf.Tensor, earlier: Hypotheses) -> Nest:
            caps = tf.where(pending, task.caps, 0)
            found = self._search(task._replace(caps=caps, terms=terms.only(steered)))
            is_sound = tf.cond(
                tf.reduce_any(terms.to_use & (pending & ~steered)[:, None]),
                lambda: steering.has_all(terms, found.ids) | steered[:, None],
                lambda: tf.ones_like(found.scores, tf.bool),
            )
            scores = tf.where(is_sound, found.scores, IMPOSSIBLE)
            merged = Hypotheses(
                ids=tf.where(pending[:, None, None], found.ids, earlier.ids),
                log_probs=tf.where(pending[:, None], found.log_probs, earlier.log_probs),
                scores=tf.where(pending[:, None], scores, earlier.scores),
            )
            return pending & ~is_sound[:, 0], tf.ones_like(steered), merged

        nothing = tf.fill([tf.size(task.caps), task.width], IMPOSSIBLE)
        ids = tf.zeros([tf.size(task.caps), task.width, task.capacity], tf.int32)
        start = task.caps > 0, steering.at_once(terms), Hypotheses(ids, nothing, nothing)
        shapes = tf.nest.map_structure(lambda x: tf.TensorShape([None] * x.shape.rank), start)
        return tf.while_loop(lambda pending, *_: tf.reduce_any(pending), attempt, start, shapes)[2]

    def _search(self, task: _Task) -> Hypotheses:
        ids, spans, beam_sizes, caps, width, capacity, prefix, entries, terms = task
        steering = self._steering if terms else None
        begun, gate = self.model.begin(ids), self.memory.gate if self.memory else None
        constraints = Constraints(self._spelling, ids, spans, caps, prefix)

        def step_for(sentences: tf.Tensor) -> Step:
            step = begun.step_for(sentences)
            if gate and entries:
                own = entries.of_sentences(sentences)
                step = with_vote(step, own, gate, width, self.codec.target.size)
            if steering and prefix:
                deadlines = caps - room_for(spans.owed()) - 1
                wanted, typed, deadlines = of_rows((terms, prefix.bytes, deadlines), sentences)
                step = steering.steer(step, wanted, typed, deadlines, width)
            else:
                step = without_alignment(step)
            return constraints.constrain(step, sentences, width)

        state = (begun.state, Trail.start(entries)) if entries else begun.state
        start = (state, constraints.start()), tf.zeros(tf.shape(caps))
        head = prefix.head(caps > 0) if prefix else None
        if head is not None:
            start = tf.cond(
                tf.size(head) > 0,
                lambda: self._along(head, begun, entries, constraints),
                lambda unmoved=start: unmoved,
            )
        (state, progress), head_log_prob = start
        state = (state, steering.start(terms, head)) if steering and terms else state
        debts = self._spelling.debts(spans.tokens, spans.used) - head_log_prob
        credited = _CREDITED_RATIO if self.codec.find_spans.stand_ins else math.inf
        return beam_search(
            step_for,
            (state, progress),
            beam_sizes,
            caps,
            width=width,
            capacity=capacity,
            min_length=self.settings.min_target_tokens,
            length_penalty=self.settings.length_penalty,
            head=head,
            debts=tf.where(caps > 0, debts, -IMPOSSIBLE),
            longest_credited=credited * tf.cast(tf.maximum(lengths(ids) - 1, 1), tf.float32),
        )

    def _along(
        self, head: tf.Tensor, begun: Begun, entries: Entries | None, constraints: Constraints
    ) -> tuple[Nest, tf.Tensor]:
        """In one pass: the search's state after a prefix's ids [N, T], and their log-probs."""
        (log_probs, attention), state = begun.along(head)
        if self.memory and entries:
            each, trail = vote_along(log_probs, attention, head, entries, self.memory.gate)
            state = state, trail
        else:
            each = tf.gather(log_probs, head, batch_dims=2)
        return (state, constraints.along(head)), tf.reduce_sum(each, axis=1)
