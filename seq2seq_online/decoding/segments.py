"""What is done to a whole segment before it is cut into pieces, and undone in its translations.

B: segments, K: results.
"""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.formats.languages import parse
from seq2seq_online.models.history import of_rows
from seq2seq_online.text import messages
from seq2seq_online.text.labels import label_of
from seq2seq_online.text.numbers import Separators, localised
from seq2seq_online.text.plain import line_count, wrapped_like
from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.text.strings import after


class Conventions(NamedTuple):
    """How the target language writes what no model decides."""

    language: str = ""  # without its region
    forms: messages.PluralForms | None = None
    separators: tuple[Separators, Separators] | None = None  # the source's, and the target's

    @classmethod
    def of(cls, languages: Sequence[str], localise_numbers: bool = False) -> "Conventions":
        if not languages:
            return cls()
        source, target = languages
        language = known.language if (known := parse(target)) else None
        separators = (Separators.of(source), Separators.of(target)) if localise_numbers else None
        return cls(language or "", messages.PluralForms.of(target), separators)

    def with_numbers(self, find: SpanFinder, source: tf.Tensor) -> tf.Tensor:
        return localised(find, source, *self.separators) if self.separators else source


class Segments:
    """`source` and `prefix` [B] as they are searched: plain, unmarked, and in whole sentences."""

    def __init__(
        self, find: SpanFinder, conventions: Conventions, source: tf.Tensor, prefix: tf.Tensor
    ) -> None:
        self._find, self._original, self._typed = find, source, prefix
        self._label = label_of(find, source)
        self._rewraps = (line_count(self._label.text) < line_count(source)) & tf.equal(prefix, "")
        self.source, self.prefix = self._label.text, self._label.unmarked(prefix)
        if find.enabled:
            self.source = messages.for_language(find, self.source, conventions.forms, self.prefix)
        self.source = conventions.with_numbers(find, self.source)

    def restored(self, translations: tf.Tensor) -> tf.Tensor:
        """[B, K] with the mark and the line breaks of their sources."""

        def restore() -> tf.Tensor:
            owners = tf.range(tf.size(translations)) // tf.shape(translations)[1]
            label, typed, prefix, source, rewraps = of_rows(
                (self._label, self._typed, self.prefix, self._original, self._rewraps), owners
            )
            found = tf.reshape(translations, [-1])
            text = typed + after(found, tf.strings.length(prefix))
            label = label._replace(mark=tf.where(tf.equal(typed, prefix), label.mark, ""))
            text = label.marked(self._find, text, tf.strings.length(typed))
            text = tf.where(rewraps, wrapped_like(self._find, text, source), text)
            return tf.reshape(tf.where(tf.equal(found, ""), "", text), tf.shape(translations))

        wanted = tf.reduce_any(self._rewraps | tf.not_equal(self._label.mark, ""))
        return tf.cond(wanted, restore, lambda: translations)
