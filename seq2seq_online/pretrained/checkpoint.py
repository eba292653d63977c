"""A pretrained model in the one form that every reader gives, whatever its files were."""

from typing import Any, NamedTuple

import numpy as np

from seq2seq_online.config.settings import TransformerSettings


class NativeVocabulary(NamedTuple):
    """One side's vocabulary, with the ids that the checkpoint itself uses."""

    sentencepiece: bytes  # the model that cuts this side's text. Its own ids mean nothing.
    # The piece in each row of the embedding. It is "" where the row stands for no text, as with
    # the end mark, the unknown, T5's sentinels and a target language's `>>xxx<<`.
    pieces: list[str]
    end: int
    unknown: int


class Checkpoint(NamedTuple):
    """Every array is float32. E: embedding, A: heads times their width, F: feed-forward width.

    `blocks` has these, where STACK is `encoder` or `decoder`, and N counts from 0. A kernel is
    [inputs, outputs], and has a `bias` beside it if the settings say so. So does a norm's `gain`,
    unless it is RMS.

        STACK_N_self_in/kernel          [E, 3A]: queries, keys and values
        STACK_N_self_out/kernel         [A, E]
        decoder_N_cross_query/kernel    [E, A]
        decoder_N_cross_source/kernel   [E, 2A]: keys and values
        decoder_N_cross_out/kernel      [A, E]
        STACK_N_wide_in/kernel          [E, F], or if gated [E, 2F] with the activated half first
        STACK_N_wide_out/kernel         [F, E]
        STACK_N_{self,cross,wide}_norm/gain
        STACK_norm/gain                 with pre-norm only. T5's scaling of its output is in it.
        STACK_distances/table           [buckets, heads], with relative positions only
    """

    settings: TransformerSettings  # with `tied_embeddings` if the three tables below are one
    source: NativeVocabulary
    target: NativeVocabulary
    source_table: np.ndarray  # [source pieces, E]
    target_table: np.ndarray  # [target pieces, E]
    output_table: np.ndarray  # [target pieces, E]
    output_bias: np.ndarray  # [target pieces]
    start: np.ndarray  # [E]: the row that the decoder reads first
    blocks: dict[str, np.ndarray]
    prompt: list[int]  # the source rows that lead every sentence
    origin: dict[str, Any]  # "name", "revision" and "licence", each None if it is not known
