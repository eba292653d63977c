"""A new model for a corpus, to be trained with Keras's `fit`."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from seq2seq_online.api.data import Data, PathLike, languages_of, pairs_of, recipe_of
from seq2seq_online.config.settings import Recipe
from seq2seq_online.startup import start_tensorflow

if TYPE_CHECKING:
    from seq2seq_online.keras_model import TranslationModel


def build_model(
    config: PathLike | Recipe,
    pairs: Data,
    languages: str | Iterable[str],
    *,
    settings: Mapping[str, Any] | None = None,
) -> "TranslationModel":
    """A `keras.Model` with fresh weights, and a vocabulary that is learnt from `pairs`.

    `config` is a shipped recipe's name or a YAML file, and `settings` change it, as in
    `{"model.decoder": 512}`. Call it in a strategy's scope to train under that strategy.
    """
    recipe, languages = recipe_of(config, settings), languages_of(languages)
    corpus = pairs_of(pairs, languages)

    start_tensorflow()
    from seq2seq_online.keras_model import TranslationModel
    from seq2seq_online.text.codec import vocabularies_of
    from seq2seq_online.training.examples import masked_sentences

    sentences = masked_sentences(corpus, recipe, seed=1)  # so that any seeds make an ensemble
    return TranslationModel(recipe, languages, vocabularies_of(recipe.vocabulary, sentences))
