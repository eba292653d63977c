"""Which update signature a Translator calls, and with which settings."""

import json
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from seq2seq_online.artifact.folder import Export
from seq2seq_online.config.settings import LEARNER_KINDS
from seq2seq_online.config.validation import build, check_names
from seq2seq_online.errors import ConfigError, ModelError
from seq2seq_online.runtime.state.journal import PAIRS, Entry, Texts


@dataclass(frozen=True)
class LearnerChoice:
    name: str
    settings: dict[str, Any]
    is_default: bool

    @property
    def signature(self) -> str:
        return "update" if self.is_default else f"update_{self.name}"

    @property
    def inputs(self) -> dict[str, list[Any]]:
        if self.is_default:
            return {}
        own_hypothesis = {"hypothesis": ""} if "margin" in self.settings else {}
        return {key: [value] for key, value in (self.settings | own_hypothesis).items()}

    def stores_pairs(self, export: Export) -> bool:
        """Whether an import goes straight into the memory, in batches.

        Settings are for the steps that move weights, so whoever changes one wants those steps.
        """
        is_able = self.name == "memory" and PAIRS in export.metadata
        return is_able and self.settings == LearnerChoice.of(export, self.name).settings

    def entry(self, export: Export, id: str | None, texts: Texts, time: str) -> Entry:
        """An edit, as the call with which this learner teaches it to `export`."""
        source, target, context = texts
        signature = export.signature_for(self.signature, [context])
        return Entry(id, source, target, time, signature, json.dumps(self.inputs), context=context)

    @classmethod
    def of(
        cls, export: Export, name: str | None = None, settings: Mapping[str, Any] | None = None
    ) -> "LearnerChoice":
        """What the export chose, unless `name` or some of `settings` say otherwise."""
        learners = export.metadata["learners"]
        chosen = name or export.metadata["default_learner"]
        check_learners(export, [chosen])
        kind = LEARNER_KINDS[frozenset(learners[chosen])]
        values = asdict(build(kind, learners[chosen] | dict(settings or {})))
        return cls(chosen, values, is_default=not name and not settings)


def check_learners(export: Export, names: Collection[str]) -> None:
    learners, left_out = export.metadata["learners"], export.metadata.get("learners_left_out", [])
    if not learners:
        raise ModelError(f"{export.folder} cannot learn. Export it without --read_only.")
    check_names(names, [*learners, *left_out], "learner")
    if lacking := [name for name in names if name in left_out]:
        raise ConfigError(
            f"{export.folder} was exported without {', '.join(lacking)}. Use "
            f"{' or '.join(learners)}, or export it again with --learners={','.join(names)}."
        )
