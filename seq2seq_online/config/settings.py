"""Recipes: what to train, and how. docs/training.md explains each setting."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from seq2seq_online.config.validation import (
    Amount,
    Texts,
    at_least,
    between,
    build,
    check_names,
    field_names,
    one_of,
    read_named,
    shipped_names,
    within,
)
from seq2seq_online.errors import ConfigError

_SHIPPED_RECIPES = Path(__file__).parents[1] / "recipes"

MOST_SEGMENTS = 4_000_000  # that a memory's index can be sized for
DEFAULT_BEAM = 5
MAX_ITERATIONS = 100


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    architecture: str
    embedding: int = at_least(1)
    tied_embeddings: bool = False


@dataclass(frozen=True, kw_only=True)
class AttentionSettings(ModelSettings):
    encoder: int = at_least(1)  # per direction
    decoder: int = at_least(1)
    alignment: int = at_least(1)
    maxout: int = at_least(1)
    conditional: bool = False
    mean_start: bool = False
    layer_norm: bool = False
    paper_init: bool = False

    def __post_init__(self) -> None:
        if self.tied_embeddings and self.maxout != self.embedding:
            raise ConfigError(
                f"model.tied_embeddings needs model.maxout ({self.maxout}) "
                f"to equal model.embedding ({self.embedding})."
            )


@dataclass(frozen=True, kw_only=True)
class LstmSettings(ModelSettings):
    layers: int = at_least(1)
    cells: int = at_least(1)
    reverse_source: bool = True
    init_range: float = at_least(0.0, 0.08)
    forget_bias: float = 0.0
    skip_connections: bool = False
    model_parallel: bool = False
    softmax_shards: int = between(1, 64, 1)

    def __post_init__(self) -> None:
        if self.tied_embeddings and (self.skip_connections or self.softmax_shards > 1):
            raise ConfigError(
                "model.skip_connections and model.softmax_shards need model.tied_embeddings "
                "to be false."
            )
        if self.tied_embeddings and self.cells != self.embedding:
            raise ConfigError(
                f"model.tied_embeddings needs model.cells ({self.cells}) "
                f"to equal model.embedding ({self.embedding})."
            )


@dataclass(frozen=True, kw_only=True)
class TransformerSettings(ModelSettings):
    """The defaults are those of Vaswani et al. (2017), and so of Marian."""

    encoder_layers: int = at_least(1)
    decoder_layers: int = at_least(1)
    heads: int = at_least(1)
    head_width: int = at_least(1)
    feed_forward: int = at_least(1)
    activation: str = one_of("relu", "swish", "gelu", "gelu_tanh")
    gated: bool = False  # the activation multiplies a second projection
    pre_norm: bool = False  # a norm before each block and after each stack, not after each block
    rms_norm: bool = False  # which subtracts no mean, and has no bias
    norm_epsilon: float = between(0.0, 1.0, 1e-5)
    biases: bool = True
    scaled: bool = True  # embeddings by √width, and attention scores by 1/√head_width
    # Frequency i of the sines is 10000^(−i/(width/2)). Marian divides by one less.
    positions: str = one_of("sines", "marian_sines", "relative")
    relative_buckets: int = at_least(4, 32)
    relative_reach: int = at_least(1, 128)
    # The head, from 0, whose attention to the source is taken as the alignment.
    aligning_layer: int = at_least(0, 0)
    aligning_head: int = at_least(0, 0)
    # Only an imported model has these:
    stand_ins: bool = False  # it knows no slots, and is shown tokens of its own in their place
    prompt_tokens: int = at_least(0, 0)  # how many lead each source, to name the task or language

    def __post_init__(self) -> None:
        if self.aligning_layer >= self.decoder_layers or self.aligning_head >= self.heads:
            raise ConfigError(
                "model.aligning_layer and model.aligning_head count from 0, and must be below "
                "model.decoder_layers and model.heads."
            )
        if self.positions != "relative" and (self.embedding % 2 or self.embedding < 4):
            raise ConfigError("Sines need model.embedding to be even, and at least 4.")


ARCHITECTURES: dict[str, type[ModelSettings]] = {
    "attention": AttentionSettings,
    "lstm": LstmSettings,
    "transformer": TransformerSettings,
}


@dataclass(frozen=True, kw_only=True)
class VocabularySettings:
    size: int = at_least(300, 4000)  # 260 entries go to bytes and special symbols
    joint: bool = True
    unit: str = one_of("subwords", "words", "imported")
    target_size: int = at_least(0, 0)  # 0: as `size`

    def __post_init__(self) -> None:
        if self.target_size and (self.joint or self.target_size < 300):
            raise ConfigError(
                "vocabulary.target_size must be at least 300, with vocabulary.joint false."
            )

    @property
    def sizes(self) -> tuple[int, int]:
        return self.size, self.target_size or self.size


@dataclass(frozen=True, kw_only=True)
class SpanSettings:
    enabled: bool = True
    patterns: Texts = ()
    synthetic: float = between(0.0, 1.0, 0.2)
    marks_numbers: bool = True  # tells the model which slots stand for numbers


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    passes: Amount = at_least(0.01)  # noqa: RUF009
    batch_size: int = at_least(1, 128)
    batch_tokens: int = at_least(0, 0)
    max_tokens: int = at_least(1, 100)
    buckets: int = at_least(1, 6)
    optimizer: str = one_of("adam", "sgd", "adadelta")
    learning_rate: float = at_least(0.0, 0.001)
    relative_steps: bool = False  # the rate is a share of each weight's size
    freeze_embeddings: bool = False
    warmup: float = between(0.0, 1.0, 0.0)
    decay: float = between(0.0, 1.0, 0.0)
    halve_after: float = at_least(0.0, 0.0)
    halve_every: float = at_least(0.0, 0.0)  # 0: never
    loss_per: str = one_of("token", "sentence")
    clip_norm: float = at_least(0.0, 1.0)
    dropout: float = between(0.0, 0.9, 0.0)
    label_smoothing: float = between(0.0, 0.9, 0.0)
    subword_splits: float = between(0.0, 1.0, 0.0)
    patience: int = at_least(0, 0)  # 0: never stop early
    average_passes: int = at_least(1, 1)
    checkpoint_steps: int = at_least(1, 200)
    dev_steps: int = at_least(1, 1000)
    dev_segments: int = at_least(1, 500)
    accumulation: int = between(1, 1024, 1)
    mixed_precision: bool = False
    xla: bool = True
    seed: int = at_least(0, 1)


@dataclass(frozen=True)
class Recipe:
    model: ModelSettings
    vocabulary: VocabularySettings
    training: TrainingSettings
    spans: SpanSettings = SpanSettings()

    def __post_init__(self) -> None:
        is_imported = self.vocabulary.unit == "imported"  # its two sides share their ids
        if is_imported != getattr(self.model, "stand_ins", False):
            raise ConfigError(
                "model.stand_ins and an imported vocabulary come only from --pretrained."
            )
        if self.model.tied_embeddings and not (self.vocabulary.joint or is_imported):
            raise ConfigError("model.tied_embeddings needs vocabulary.joint to be true.")
        if self.training.subword_splits and self.vocabulary.unit != "subwords":
            raise ConfigError(
                "training.subword_splits must be 0 for a vocabulary of words, or an imported one."
            )

    @property
    def is_model_parallel(self) -> bool:
        return isinstance(self.model, LstmSettings) and self.model.model_parallel

    @classmethod
    def from_dict(cls, sections: Mapping[str, Mapping[str, Any]]) -> "Recipe":
        check_names(sections, field_names(cls), "section")
        model = sections.get("model", {})
        if "architecture" not in model:
            raise ConfigError("the setting model.architecture is missing.")
        check_names([model["architecture"]], ARCHITECTURES, "model.architecture")
        return cls(
            build(ARCHITECTURES[model["architecture"]], model, "model."),
            build(VocabularySettings, sections.get("vocabulary", {}), "vocabulary."),
            build(TrainingSettings, sections.get("training", {}), "training."),
            build(SpanSettings, sections.get("spans", {}), "spans."),
        )

    def without_number_marks(self) -> "Recipe":
        """As every model before run format 4 was trained."""
        return replace(self, spans=replace(self.spans, marks_numbers=False))

    def flat(self) -> dict[str, Any]:
        """Every setting under its `section.key` name."""
        sections = asdict(self).items()
        return {f"{name}.{key}": value for name, keys in sections for key, value in keys.items()}


@dataclass(frozen=True)
class FineTuning:
    """A recipe for a model that brings its own shape and vocabulary."""

    training: TrainingSettings
    spans: SpanSettings

    def applied_to(self, start: Recipe) -> Recipe:
        return Recipe(start.model, start.vocabulary, self.training, self.spans)


@dataclass(frozen=True, kw_only=True)
class DecodingSettings:
    """The limits and search settings that an export is built with."""

    max_bytes: int = at_least(1, 8192)
    max_source_tokens: int = at_least(1, 400)
    max_target_tokens: int = at_least(1, 600)
    max_sentence_words: int = between(0, 300, 60)
    min_target_tokens: int = at_least(0, 1)
    max_length_ratio: float = between(0.0, 1000.0, 2.5)
    length_penalty: float = between(0.0, 5.0, 1.0)
    max_beam_size: int = at_least(DEFAULT_BEAM, 64)
    localise_numbers: bool = False

    def __post_init__(self) -> None:
        if self.min_target_tokens > self.max_target_tokens:
            raise ConfigError("min_target_tokens must not be above max_target_tokens.")


@dataclass(frozen=True, kw_only=True)
class MemorySettings:
    memory_capacity: int = between(1, MOST_SEGMENTS, 50_000)


@dataclass(frozen=True, kw_only=True)
class AdapterSettings:
    """What learns in a model whose own weights are frozen. 0 leaves a part out."""

    adapter_rank: int = between(0, 256, 8)
    bias_gain: float = between(0.0, 1e4, 30.0)  # how far a step moves the output bias

    def __post_init__(self) -> None:
        if not self.adapter_rank and not self.bias_gain:
            raise ConfigError("adapter_rank and bias_gain are both 0, so nothing could learn.")


@dataclass(frozen=True, kw_only=True)
class LearnerSettings:
    """The inputs of a gradient rule's `update_NAME` signature, beside the texts."""

    learning_rate: float = between(0.0, 1000.0)
    clip_norm: float = between(0.0, 1e30, 0.0)
    iterations: int = between(1, MAX_ITERATIONS, 1)


@dataclass(frozen=True, kw_only=True)
class MarginSettings:
    """Those of a rule that makes the post-edit beat a hypothesis by `margin`, in nats."""

    margin: float = between(0.0, 1e6, 0.0)
    iterations: int = between(1, MAX_ITERATIONS, 1)


@dataclass(frozen=True, kw_only=True)
class SoftMarginSettings(MarginSettings):
    aggressiveness: float = between(0.0, 1e30)  # C


@dataclass(frozen=True, kw_only=True)
class SubgradientSettings(SoftMarginSettings):
    learning_rate: float = between(0.0, 1000.0)


AnyLearnerSettings = LearnerSettings | MarginSettings
# An export's metadata names a learner's settings, and those names tell their kind.
LEARNER_KINDS: dict[frozenset[str], type[AnyLearnerSettings]] = {
    frozenset(field_names(kind)): kind
    for kind in (LearnerSettings, MarginSettings, SoftMarginSettings, SubgradientSettings)
}


def shipped_recipes() -> list[str]:
    return shipped_names(_SHIPPED_RECIPES)


def load_recipe(name_or_path: str | Path, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Reads a shipped recipe or a YAML file, with `overrides` keyed by `section.key`."""
    sections = _sections(name_or_path, overrides)
    if sections.keys() <= {"training", "spans"}:
        raise ConfigError(
            f"{name_or_path} has no model section, so it can only fine-tune. Give it to `train` "
            "with --pretrained or --init_from, or use a recipe such as attention_small."
        )
    with within(name_or_path):
        return Recipe.from_dict(sections)


def load_fine_tuning(
    name_or_path: str | Path, overrides: Mapping[str, Any] | None = None
) -> FineTuning | None:
    """As `load_recipe`. None if the recipe or `overrides` describe a model or a vocabulary."""
    sections = _sections(name_or_path, overrides)
    if "model" in sections or "vocabulary" in sections:
        return None
    with within(name_or_path):
        check_names(sections, field_names(Recipe), "section")
        return FineTuning(
            build(TrainingSettings, sections.get("training", {}), "training."),
            build(SpanSettings, sections.get("spans", {}), "spans."),
        )


def _sections(name_or_path: str | Path, overrides: Mapping[str, Any] | None) -> dict[str, Any]:
    _, sections = read_named(name_or_path, _SHIPPED_RECIPES, "recipe")
    if not isinstance(sections, dict) or not all(isinstance(s, dict) for s in sections.values()):
        raise ConfigError(
            f"{name_or_path}: a recipe holds only the sections model, vocabulary, training and "
            "spans, each with indented `key: value` lines."
        )
    return overridden(sections, overrides)


def overridden(sections: dict[str, Any], overrides: Mapping[str, Any] | None) -> dict[str, Any]:
    """Writes overrides such as {"training.passes": 4} into a recipe's `sections`."""
    for name, value in (overrides or {}).items():
        section, dot, key = str(name).partition(".")
        if not dot:
            raise ConfigError(f"The setting {name} needs its section too, as in training.passes.")
        sections.setdefault(section, {})[key] = value
    return sections
