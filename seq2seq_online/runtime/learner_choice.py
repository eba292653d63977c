"""Which update signature a Translator calls, and with which settings."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from seq2seq_online.artifact.folder import Export
from seq2seq_online.config.settings import LEARNER_KINDS
from seq2seq_online.config.validation import build, check_names
from seq2seq_online.errors import ModelError
from seq2seq_online.runtime.state.journal import Entry, Texts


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
        if not learners:
            raise ModelError(f"{export.folder} cannot learn. Export it without --read_only.")
        chosen = name or export.metadata["default_learner"]
        check_names([chosen], learners, "learner")
        kind = LEARNER_KINDS[frozenset(learners[chosen])]
        values = asdict(build(kind, learners[chosen] | dict(settings or {})))
        return cls(chosen, values, is_default=not name and not settings)
