"""What can be chosen at export."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from seq2seq_online.config.settings import AnyLearnerSettings, DecodingSettings, MemorySettings
from seq2seq_online.config.validation import build, check_names, field_names
from seq2seq_online.errors import ConfigError
from seq2seq_online.learners import DEFAULT_LEARNER, LEARNERS


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    learner: str = DEFAULT_LEARNER
    learning: AnyLearnerSettings = LEARNERS[DEFAULT_LEARNER]
    decoding: DecodingSettings = field(default_factory=DecodingSettings)
    read_only: bool = False
    xla: bool = False
    remembering: MemorySettings = field(default_factory=MemorySettings)
    # What it starts with: each a source, a target and, if it has one, a context.
    memory: Sequence[Sequence[str]] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        check_names([self.learner], LEARNERS, "learner")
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
    ) -> "ExportOptions":
        """`settings` holds the learner's, the decoder's and the memory's keys side by side."""
        check_names([learner], LEARNERS, "learner")
        learning = asdict(LEARNERS[learner])
        known = [*learning, *field_names(DecodingSettings), *field_names(MemorySettings)]
        check_names(settings, known, "setting")

        def chosen(kind: type, defaults: Mapping[str, Any]) -> Any:
            own = {key: value for key, value in settings.items() if key in field_names(kind)}
            return build(kind, {**defaults, **own})

        return cls(
            learner=learner,
            learning=chosen(type(LEARNERS[learner]), learning),
            decoding=chosen(DecodingSettings, {}),
            remembering=chosen(MemorySettings, {}),
            read_only=read_only,
            xla=xla,
        )

    def expected_segments(self) -> int:
        """What the memory's index is sized for. An export that could not fill it has none."""
        return len(self.memory) + (0 if self.read_only else self.remembering.memory_capacity)

    def learners(self) -> dict[str, AnyLearnerSettings]:
        """Those that the export will have, each with the settings to use by default."""
        return {} if self.read_only else LEARNERS | {self.learner: self.learning}
