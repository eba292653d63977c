"""Translates with an export, and teaches it post-edits."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from seq2seq_online.artifact.folder import IN_CONTEXT, Export
from seq2seq_online.batching import batches_by_length
from seq2seq_online.config.settings import DEFAULT_BEAM
from seq2seq_online.errors import (
    ConfigError,
    ModelError,
    RefusedError,
    UnknownEditError,
    warn_if_cut,
)
from seq2seq_online.runtime.hosts.local_replica import LocalReplica
from seq2seq_online.runtime.hosts.replica import Model, Replica, apply, status_of
from seq2seq_online.runtime.hosts.served_replica import ServedReplica, served_export
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.pair_selection import PendingPair, is_imported, plan, refusals
from seq2seq_online.runtime.results import Attention, Candidate, Edit, Score, Skipped, Status
from seq2seq_online.runtime.state.folder import StateFolder, check_not_in_use, version_for
from seq2seq_online.runtime.state.journal import Entry, Journal, Texts


class Translator:
    """The export on disk never changes. Threads may share one: none sees half an update."""

    def __init__(
        self,
        export: Export,
        learner: LearnerChoice | None,
        state_dir: str | Path | None = None,
        *,
        replica: Callable[[Export, StateFolder], Replica] = LocalReplica,
    ) -> None:
        """Without a `learner` it only reads. `load` and `connect` are the usual ways in."""
        self._export, self.learner = export, learner
        with ExitStack() as held:
            folder = held.enter_context(closing(StateFolder(state_dir, export)))
            self._replica = held.enter_context(closing(replica(export, folder)))
            self._held = held.pop_all()

    @classmethod
    def load(
        cls,
        model: str | Path,
        state_dir: str | Path | None = None,
        *,
        learner: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Self:
        """Opens one version of an export, or the newest in an export folder.

        Edits are kept in `state_dir`, or else in memory only. With a `state_dir`, versions that
        hold another state folder's edits are passed over, unless `model` names one. `learn` uses
        the learner and settings chosen at export, unless others are given here.
        """
        export = version_for(model, state_dir)
        translator = cls(export, _choice(export, learner, settings), state_dir)
        if export.metadata["xla"]:
            translator.warm_up()
        return translator

    @classmethod
    def connect(
        cls,
        address: str,
        model: str,
        state_dir: str | Path | None = None,
        *,
        export_dir: str | Path | None = None,
        learner: str | None = None,
        settings: Mapping[str, Any] | None = None,
        timeout: float = 60.0,
    ) -> Self:
        """As `load`, for a model in TensorFlow Serving at `address`, its gRPC HOST:PORT.

        Whatever the server forgets is learnt again. `undo`, `reset` and `publish` need
        `export_dir`, the folder that it loads versions from. That may also name one version in the
        folder, for a new `state_dir` to start from, edits included. `timeout` is in seconds a call.
        """
        if state_dir is not None:
            check_not_in_use(Path(state_dir).absolute())
        from seq2seq_online.runtime.hosts.serving import ServingModel

        watched = None if export_dir is None else Path(export_dir)
        with ExitStack() as on_failure:
            served = on_failure.enter_context(closing(ServingModel(address, model, timeout)))
            export = served_export(served, f"{address}/{model}")
            translator = cls(
                export,
                _choice(export, learner, settings),
                state_dir,
                replica=lambda export, folder: ServedReplica(export, folder, served, watched),
            )
            on_failure.pop_all()
        return translator

    @property
    def languages(self) -> tuple[str, str]:
        return self._export.languages

    @property
    def has_attention(self) -> bool:
        return self._export.metadata.get("attention", False)

    def translate(
        self,
        sources: Iterable[str],
        beam_size: int = DEFAULT_BEAM,
        contexts: Iterable[str] | None = None,
    ) -> list[str]:
        """The best translation of each source. Gives a TruncationWarning if any was cut.

        A context, such as a `msgctxt` or a resource's key, chooses among the corrections of one
        source. Without one, the latest wins.
        """
        best = [found[0] for found in self.search(sources, None, beam_size, contexts)]
        warn_if_cut([candidate.truncated for candidate in best])
        return [candidate.text for candidate in best]

    def candidates(
        self,
        source: str,
        prefix: str = "",
        n_best: int | None = None,
        beam_size: int | None = None,
        context: str = "",
    ) -> list[Candidate]:
        """Up to `n_best` different translations that start with `prefix`, the best first."""
        _check_count(n_best, "n_best", least=1)
        if beam_size is None:
            beam_size = max(DEFAULT_BEAM, n_best or 0)
        return self.search([source], [prefix], beam_size, [context])[0][:n_best]

    def search(
        self,
        sources: Iterable[str],
        prefixes: Iterable[str] | None = None,
        beam_size: int = DEFAULT_BEAM,
        contexts: Iterable[str] | None = None,
    ) -> list[list[Candidate]]:
        """`candidates` for many sources at once."""
        self._export.check_beam_size(beam_size)
        sources = _texts(sources, "sources")
        blank = [""] * len(sources)
        prefixes = _texts(blank if prefixes is None else prefixes, "prefixes", sources)
        contexts = _texts(blank if contexts is None else contexts, "contexts", sources)
        signature = self._export.signature_for("beam_decode", contexts)
        rows = self._call_in_batches(
            signature,
            beam_size,
            source=sources,
            prefix=prefixes,
            beam_size=[beam_size] * len(sources),
            **({"context": contexts} if signature.endswith(IN_CONTEXT) else {}),
        )
        return list(map(_candidates, rows))

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[Score]:
        """log p(target | source) for each pair."""
        sources = _texts(sources, "sources")
        targets = _texts(targets, "targets", sources)
        rows = self._call_in_batches("score", DEFAULT_BEAM, source=sources, target=targets)
        return [Score(**row) for row in rows]

    def encode(self, sources: Iterable[str]) -> list[list[float]]:
        """The thought vector of each source."""
        rows = self._call_in_batches("encode", 1, source=_texts(sources, "sources"))
        return [row["vector"] for row in rows]

    def attention(self, source: str, target: str) -> Attention:
        """Where the model looks as it writes `target`, for the pair's first sentence."""
        _texts([source, target], "source and target")
        if not self.has_attention:
            raise ModelError(f"{self._export.folder} has no attention weights to show.")
        (row,) = self._call_in_batches("attention", 1, source=[source], target=[target])
        ours, theirs = (
            [token.decode() for token in row[f"{side}_tokens"][: row[f"{side}_count"]]]
            for side in ("source", "target")
        )
        return Attention(
            ours, theirs, [each[: len(ours)] for each in row["weights"][: len(theirs)]]
        )

    def learn(self, source: str, target: str, id: str | None = None, context: str = "") -> Edit:
        """Learns one post-edit. With a state folder it is on disk on return, and has an `id`.

        An `id` whose text and context have not changed is not learnt again. If the edit comes back
        `doubtful`, tell whoever made it.
        """
        _texts([source, target, context], "source, target and context")
        if id is None and self._replica.folder.path:
            id = uuid.uuid4().hex
        texts = source, target, _storable(context, "context")
        entry = self._entry(None if id is None else _id(id), texts)
        return self._replica.learn(entry)[0].edit

    def learn_all(
        self,
        pairs: Iterable[Sequence[str]],
        progress: Callable[[int, int], object] | None = None,
        *,
        skipped: Callable[[Skipped], object] | None = None,
        skip_refused: bool = False,
        relearn_withdrawn: bool = False,
    ) -> list[Edit]:
        """Imports `pairs`, each (source, target) or (source, target, context). Returns new edits.

        Ids come from the texts. Pairs that are known already are passed over, so an interrupted
        call can be repeated. So are those that were undone, unless `relearn_withdrawn`. If the
        model refuses a pair, none is learnt; with `skip_refused`, all the others are.

        `progress` is given the counts done and to do, and `skipped` each pair that is not learnt.
        """
        journal, report = self._replica.journal, skipped or (lambda _: None)
        given, step = list(map(_pair, pairs)), journal.head.step
        unwanted = set() if relearn_withdrawn else journal.unwanted()
        units, passed = plan(given, journal.entries(), unwanted)
        for refusal in refusals(units, self.score):
            if refusal.error and not skip_refused:
                raise refusal.error
            passed.append(refusal)
        for each in sorted(passed):
            report(each)
        left_out = {each.number for each in passed}
        units = [unit for unit in units if unit.number not in left_out]

        learnt: list[Entry] = []
        corrected: set[tuple[str, str]] = set()  # by other threads, since the import began
        for done, unit in enumerate(units, 1):
            since, step = step, journal.head.step
            recent = journal.after(since)
            corrected |= {(each.source, each.context) for each in recent if not is_imported(each)}
            outcome = self._import(unit, corrected)
            if isinstance(outcome, Entry):
                learnt.append(outcome)
            elif outcome.error and not skip_refused:  # for its gradient, which no check foresees
                self._take_back(learnt)
                raise outcome.error
            else:
                report(outcome)
            if progress:
                progress(done, len(units))
        return [entry.edit for entry in learnt]

    def undo(self, id: str, *more: str) -> list[Edit]:
        """Gives the model that never learnt any text of these ids. Returns the edits withdrawn."""
        ids = list(dict.fromkeys(map(_id, [id, *more])))
        check_known(ids, self._replica.journal)
        return [entry.edit for entry in self._replica.withdraw(ids)]

    def reset(self) -> list[Edit]:
        """Withdraws every edit, and returns them."""
        return [entry.edit for entry in self._replica.withdraw(None)]

    def publish(self, export_dir: str | Path, read_only: bool = False) -> Path:
        """Writes the model with all that it has learnt as the next version in `export_dir`."""
        return self._replica.publish(Path(export_dir), read_only)

    def history(self, id: str | None = None, last: int | None = None) -> list[Edit]:
        """What has been learnt, oldest first: all, or one `id`'s, or only the `last` so many."""
        _check_count(last, "last", least=0)
        chosen = None if id is None else _id(id)
        most = None if last is None else min(int(last), 2**63 - 1)
        return [entry.edit for entry in self._replica.journal.entries(chosen, most)]

    def status(self) -> Status:
        return self._replica.read(status_of)

    def warm_up(self) -> None:
        """Pays now for the first `translate` and `learn`, which are slow. Changes nothing."""
        if self._export.metadata["xla"]:
            self._replica.read(lambda model: model.call("warm_up", ping=[0]))
            if self.learner:
                self._replica.read(lambda model: model.call("warm_up_learning", ping=[0]))
        self.search([""])
        if self.learner:
            with suppress(RefusedError):  # as EMPTY, but only after the graph has been prepared
                blank = self._entry("", ("", "", ""))
                self._replica.read(lambda model: apply(model, blank, Status(0, "")))

    def close(self) -> None:
        """Frees the model and the state folder. Without one, all that was learnt is lost."""
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _entry(self, id: str | None, texts: Texts) -> Entry:
        learner = self.learner or LearnerChoice.of(self._export)  # which says why it cannot
        return learner.entry(self._export, id, texts, _now())

    def _import(self, unit: PendingPair, corrected: set[tuple[str, str]]) -> Entry | Skipped:
        if (unit.source, unit.context) not in corrected:
            try:
                entry, is_new = self._replica.learn(self._entry(unit.id, unit.texts))
            except RefusedError as error:
                return unit.refused(error)
            if is_new:
                return entry
        return Skipped(unit.number, unit.source, "known")

    def _take_back(self, entries: Sequence[Entry]) -> None:
        """Unlike `undo`, this says nothing against the texts."""
        if entries:
            self._replica.withdraw([str(entry.id) for entry in entries])
            self._replica.journal.allow(entry.texts for entry in entries)

    def _call_in_batches(
        self, signature: str, hypotheses: int, /, **inputs: list[Any]
    ) -> list[dict[str, Any]]:
        """The outputs for each row, in the order of the inputs and from one state of the model."""
        lengths = [
            max(len(value) for value in row if isinstance(value, str))
            for row in zip(*inputs.values(), strict=True)
        ]

        def call(model: Model) -> list[dict[str, Any]]:
            rows = {}
            for batch in batches_by_length(lengths, hypotheses):
                chosen = {name: [values[i] for i in batch] for name, values in inputs.items()}
                reply = model.call(signature, **chosen)
                for place, index in enumerate(batch):
                    rows[index] = {name: values[place] for name, values in reply.items()}
            return [rows[index] for index in range(len(lengths))]

        return self._replica.read(call)


def check_known(ids: Iterable[str], journal: Journal) -> None:
    for id in ids:
        if not journal.entries(_id(id), last=1):
            raise UnknownEditError(f"No edit has the id {id!r}, or it is undone. See `history`.")


def _choice(
    export: Export, learner: str | None, settings: Mapping[str, Any] | None
) -> LearnerChoice | None:
    learns = export.metadata["learners"] or learner or settings
    return LearnerChoice.of(export, learner, settings) if learns else None


def _candidates(row: dict[str, Any]) -> list[Candidate]:
    found = zip(row["translations"][: row["count"]], row["log_probs"], row["scores"], strict=False)
    return [
        Candidate(text.decode(), log_prob, score, row["truncated"], row.get("match", 0.0))
        for text, log_prob, score in found
    ]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _id(value: object) -> str:
    """A segment's number serves as well as its name."""
    return _storable(str(value), "id")


def _storable(text: str, name: str) -> str:
    """For what is journalled, though the model may never see it to refuse it."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ConfigError(f"The {name} {text!r} is not valid text.") from None
    return text


def _check_count(value: int | None, name: str, least: int) -> None:
    if value is not None and not (isinstance(value, Integral) and value >= least):
        raise ConfigError(f"{name} must be a whole number, at least {least}, not {value!r}.")


def _pair(value: Iterable[str]) -> Texts:
    texts = _texts(value, "each pair")
    if len(texts) not in (2, 3):
        raise ConfigError(
            f"Each pair must be a source, a target and perhaps a context, not {len(texts)} strings."
        )
    return texts[0], texts[1], _storable("".join(texts[2:]), "context")


def _texts(values: Iterable[str], name: str, beside: list[str] | None = None) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ConfigError(f"{name} must be a list of strings, not {type(values).__name__}.")
    texts = list(values)
    for text in texts:
        if not isinstance(text, str):
            raise ConfigError(f"{name} must be strings, not {type(text).__name__}.")
    if beside is not None and len(texts) != len(beside):
        raise ConfigError(f"There are {len(beside)} sources but {len(texts)} {name}.")
    return texts
