"""The terms that a model holds, and those of one call. T: terms."""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.grammar.terms import REMOVE, USE
from seq2seq_online.terms.languages import Language
from seq2seq_online.terms.words import Words
from seq2seq_online.text.strings import hashed, outer_spaces, split


class Rows(NamedTuple):
    """Terms, each [T]."""

    source: tf.Tensor
    target: tf.Tensor
    kind: tf.Tensor

    @classmethod
    def parse(cls, lines: tf.Tensor) -> "Rows":
        cells = outer_spaces(split(lines + "\t\t", b"\t")[:, :3])[1]
        kind = tf.where(tf.equal(cells[:, 2], ""), USE, cells[:, 2])
        return cls(cells[:, 0], cells[:, 1], kind)

    def lines(self) -> tf.Tensor:
        return tf.strings.join(list(self), "\t")


class Table(NamedTuple):
    """In the order of their keys, so that a lookup takes no longer for many than for few."""

    keys: tf.Tensor  # [T]: the hash of the source's stems
    lines: tf.Tensor  # [T]: its source, target and kind, between tabs

    @classmethod
    def none(cls) -> "Table":
        return cls(tf.zeros([0], tf.int64), tf.zeros([0], tf.string))

    @classmethod
    def sorted(cls, keys: tf.Tensor, lines: tf.Tensor) -> "Table":
        """Terms with one key stay in the order given."""
        order = tf.math.top_k(-keys, tf.size(keys)).indices
        return cls(tf.gather(keys, order), tf.gather(lines, order))

    @classmethod
    def of_call(cls, rows: Rows, owners: tf.Tensor, language: Language) -> "Table":
        """Each key is changed by the number of the segment that its term is for."""
        keys = hashed(Words.of(rows.source, language).stems)
        return cls.sorted(tf.bitwise.bitwise_xor(keys, owners), rows.lines())

    def find(self, keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """For each term that has one of `keys` [X]: which of those, and its line."""
        first, last = (tf.searchsorted(self.keys, keys, side) for side in ("left", "right"))
        places = tf.ragged.range(first, last, row_splits_dtype=tf.int32)
        return places.value_rowids(), tf.gather(self.lines, places.flat_values)


class Glossary(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        self.keys = tf.Variable(tf.zeros([0], tf.int64), shape=[None])
        self.lines = tf.Variable(tf.zeros([0], tf.string), shape=[None])

    def table(self) -> Table:
        keys, lines = self.keys.read_value(), self.lines.read_value()
        # Serving may read between the two writes. A line that is found is compared again.
        size = tf.minimum(tf.size(keys), tf.size(lines))
        return Table(keys[:size], lines[:size])

    def after(self, rows: Rows, language: Language) -> Table:
        """What it would hold once `rows` were applied in order."""
        old = self.table()
        keys = tf.concat([old.keys, hashed(Words.of(rows.source, language).stems)], 0)
        lines = tf.concat([old.lines, rows.lines()], 0)
        every, turn = Rows.parse(lines), tf.range(tf.size(lines))
        source = tf.strings.lower(every.source, "utf-8")

        def latest(names: tf.Tensor, among: tf.Tensor | bool) -> tf.Tensor:
            which = tf.unique(names).idx
            last = tf.math.unsorted_segment_max(tf.where(among, turn, -1), which, tf.size(which))
            return tf.gather(last, which)

        removes = tf.equal(every.kind, REMOVE)
        kept = tf.equal(latest(every.source + "\t" + every.target, True), turn) & ~removes
        kept &= turn > latest(source + "\t" + every.target, removes)
        kept &= turn > latest(source, removes & tf.equal(every.target, ""))
        return Table.sorted(tf.boolean_mask(keys, kept), tf.boolean_mask(lines, kept))

    def write(self, table: Table) -> list[tf.Tensor]:
        return [self.keys.assign(table.keys), self.lines.assign(table.lines)]
