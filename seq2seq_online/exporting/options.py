"""What can be chosen at export."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from seq2seq_online.config.settings import (
    AdapterSettings,
    AnyLearnerSettings,
    DecodingSettings,
    MemorySettings,
)
from seq2seq_online.config.validation import build, check_names, field_names
from seq2seq_online.errors import ConfigError
from seq2seq_online.grammar.terms import Term
from seq2seq_online.learners import DEFAULT_LEARNER, LEARNERS


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    learner: str = DEFAULT_LEARNER
    learning: AnyLearnerSettings = LEARNERS[DEFAULT_LEARNER]
    decoding: DecodingSettings = field(default_factory=DecodingSettings)
    read_only: bool = False
    xla: bool = False
    remembering: MemorySettings = field(default_factory=MemorySettings)
    adapting: AdapterSettings = field(default_factory=AdapterSettings)
    # The other learners that get a signature. None: all, or none if the model has a frozen base.
    other_learners: Sequence[str] | None = None
    # What it starts with: each a source, a target and, if it has one, a context.
    memory: Sequence[Sequence[str]] = field(default=(), repr=False)
    terms: Sequence[Term] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        check_names([self.learner, *(self.other_learners or ())], LEARNERS, "learner")
        if self.learning is LEARNERS[DEFAULT_LEARNER]:  # left out: the chosen learner's own
            object.__setattr__(self, "learning", LEARNERS[self.learner])
        if type(self.learning) is not (kind := type(LEARNERS[self.learner])):
            raise ConfigError(f"The learner {self.learner} takes {kind.__name__}.")

    @classmethod
    def from_settings(
        cls,
        settings: Mapping[str, Any],
        learner: str = DEFAULT_LEARNER,
        read_only: bool = False,
        xla: bool = False,
        learners: Sequence[str] | None = None,
    ) -> "ExportOptions":
        """`settings` has the keys of the learner, decoder, memory and adapters side by side."""
        check_names([learner], LEARNERS, "learner")
        learning = asdict(LEARNERS[learner])
        kinds = DecodingSettings, MemorySettings, AdapterSettings
        known = [*learning, *(name for kind in kinds for name in field_names(kind))]
        check_names(settings, known, "setting")

        def chosen(kind: type, defaults: Mapping[str, Any]) -> Any:
            own = {key: value for key, value in settings.items() if key in field_names(kind)}
            return build(kind, {**defaults, **own})

        return cls(
            learner=learner,
            learning=chosen(type(LEARNERS[learner]), learning),
            decoding=chosen(DecodingSettings, {}),
            remembering=chosen(MemorySettings, {}),
            adapting=chosen(AdapterSettings, {}),
            other_learners=learners,
            read_only=read_only,
            xla=xla,
        )

    def expected_segments(self) -> int:
        """What the memory's index is sized for. An export that could not fill it has none."""
        return len(self.memory) + (0 if self.read_only else self.remembering.memory_capacity)

    def learners(self) -> dict[str, AnyLearnerSettings]:
        """Those that the export will have, each with the settings to use by default."""
        names = LEARNERS if self.other_learners is None else self.other_learners
        others = {name: LEARNERS[name] for name in names}
        return {} if self.read_only else others | {self.learner: self.learning}
