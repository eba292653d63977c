"""Translates with an export, and teaches it post-edits and terms."""

import threading
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self

from seq2seq_online.artifact.folder import IN_CONTEXT, Export
from seq2seq_online.batching import batches_by_length, size_of
from seq2seq_online.config.settings import DEFAULT_BEAM
from seq2seq_online.errors import ModelError, UnknownEditError, warn_if_cut
from seq2seq_online.grammar.terms import Term
from seq2seq_online.runtime.arguments import (
    Terms,
    as_id,
    as_named_terms,
    as_pair,
    as_terms,
    as_texts,
    check_count,
    storable,
)
from seq2seq_online.runtime.glossaries import CallTerms, check_takes_terms, entries_for, removals
from seq2seq_online.runtime.hosts.stopping import check_stopped
from seq2seq_online.runtime.importing import Import
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.replicas.local_replica import LocalReplica
from seq2seq_online.runtime.replicas.replica import Replica, prepare_update
from seq2seq_online.runtime.replicas.served_replica import ServedReplica, served_export
from seq2seq_online.runtime.results import (
    AppliedTerm,
    Attention,
    Candidate,
    Edit,
    Erased,
    Score,
    Skipped,
    Status,
    TermChange,
)
from seq2seq_online.runtime.state.folder import StateFolder, check_not_in_use, version_for
from seq2seq_online.runtime.state.journal import PAIRS, Journal, now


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
        self._call_terms, self._changing_terms = CallTerms(), threading.Lock()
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

        Edits are kept in `state_dir`, or else in RAM only. With a `state_dir`, versions that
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

    @property
    def takes_terms(self) -> bool:
        """False for the exports of earlier releases."""
        return self._export.metadata.get("terms", False)

    @property
    def edit_count(self) -> int:
        """The length of `history()`. A step is no count of edits, as each term takes one too."""
        return self._replica.journal.edit_count

    def translate(
        self,
        sources: Iterable[str],
        beam_size: int = DEFAULT_BEAM,
        contexts: Iterable[str] | None = None,
        terms: Terms | None = None,
    ) -> list[str]:
        """The best translation of each source. Gives a TruncationWarning if any was cut.

        A context, such as a `msgctxt` or a resource's key, chooses among the corrections of one
        source. Without one, the latest wins. `terms` are for this call, and outrank stored ones.
        """
        best = [found[0] for found in self.search(sources, None, beam_size, contexts, terms)]
        warn_if_cut([candidate.truncated for candidate in best])
        return [candidate.text for candidate in best]

    def candidates(
        self,
        source: str,
        prefix: str = "",
        n_best: int | None = None,
        beam_size: int | None = None,
        context: str = "",
        terms: Terms | None = None,
    ) -> list[Candidate]:
        """Up to `n_best` different translations that start with `prefix`, the best first."""
        check_count(n_best, "n_best", least=1)
        if beam_size is None:
            beam_size = max(DEFAULT_BEAM, n_best or 0)
        return self.search([source], [prefix], beam_size, [context], terms)[0][:n_best]

    def search(
        self,
        sources: Iterable[str],
        prefixes: Iterable[str] | None = None,
        beam_size: int = DEFAULT_BEAM,
        contexts: Iterable[str] | None = None,
        terms: Terms | None = None,
    ) -> list[list[Candidate]]:
        """`candidates` for many sources at once."""
        self._export.check_beam_size(beam_size)
        sources = as_texts(sources, "sources")
        blank = [""] * len(sources)
        prefixes = as_texts(blank if prefixes is None else prefixes, "prefixes", sources)
        contexts = as_texts(blank if contexts is None else contexts, "contexts", sources)
        lines = None if terms is None else self._call_terms.for_each(sources, terms)
        if lines is not None:
            check_takes_terms(self._export)
        own = {"terms": lines} if lines and any(lines) else {}
        name = "beam_decode_with_terms" if own else "beam_decode"
        signature = self._export.signature_for(name, contexts)
        rows = self._call_in_batches(
            signature,
            beam_size,
            source=sources,
            prefix=prefixes,
            beam_size=[beam_size] * len(sources),
            **({"context": contexts} if signature.endswith(IN_CONTEXT) else {}),
            **own,
        )
        return list(map(_candidates, sources, rows))

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[Score]:
        """log p(target | source) for each pair."""
        sources = as_texts(sources, "sources")
        targets = as_texts(targets, "targets", sources)
        rows = self._call_in_batches("score", DEFAULT_BEAM, source=sources, target=targets)
        return [Score(**row) for row in rows]

    def encode(self, sources: Iterable[str]) -> list[list[float]]:
        """The thought vector of each source."""
        rows = self._call_in_batches("encode", 1, source=as_texts(sources, "sources"))
        return [row["vector"] for row in rows]

    def attention(self, source: str, target: str) -> Attention:
        """Where the model looks as it writes `target`, for the pair's first sentence."""
        as_texts([source, target], "source and target")
        if not self.has_attention:
            raise ModelError(f"{self._export.folder} has no attention weights to show.")
        (row,) = self._call_in_batches("attention", 1, source=[source], target=[target])
        read, written = (
            [token.decode() for token in row[f"{side}_tokens"][: row[f"{side}_count"]]]
            for side in ("source", "target")
        )
        weights = [each[: len(read)] for each in row["weights"][: len(written)]]
        return Attention(read, written, weights)

    def learn(self, source: str, target: str, id: str | None = None, context: str = "") -> Edit:
        """Learns one post-edit. With a state folder it is on disk on return, and has an `id`.

        An `id` whose text and context have not changed is not learnt again. If the edit comes back
        `doubtful`, tell whoever made it.
        """
        as_texts([source, target, context], "source, target and context")
        if id is None and self._replica.folder.path:
            id = uuid.uuid4().hex
        texts = source, target, storable(context, "context")
        entry = self._learner().entry(self._export, None if id is None else as_id(id), texts, now())
        return self._replica.learn(entry).edit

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

        With the learner `memory` they are stored in batches, and move no weight. Edits that come
        meanwhile go first, and no pair replaces one.

        Ids come from the texts. Pairs that are known already are passed over, so an interrupted
        call can be repeated. So are those that were undone, unless `relearn_withdrawn`. If the
        model refuses a pair, none is learnt; with `skip_refused`, all the others are.

        `progress` is given the counts done and to do, and `skipped` each pair that is not learnt.
        """
        given = list(map(as_pair, pairs))
        job = Import(self._replica, self._learner(), skipped or _ignore, skip_refused)
        learnt = job.run(given, self.score, progress or _ignore, relearn_withdrawn)
        return [entry.edit for entry in learnt]

    def add_terms(
        self, terms: Terms, *, instead_of: Iterable[str | Sequence[str]] = ()
    ) -> list[TermChange]:
        """Stores all of `terms` or none. With a state folder they are on disk on return.

        Returns what changed, which leaves out those that were added before. What `instead_of`
        names goes in the same step, as by `remove_terms`, unless it is among `terms`.
        """
        added, named = as_terms(terms), as_named_terms(instead_of)
        check_takes_terms(self._export)
        self._learner()
        journal = self._replica.journal
        with self._changing_terms:
            removed = removals(named, self.terms(), added) if named else []
            entries = self._replica.update(lambda: entries_for(added, removed, journal.terms()))
        return [entry.term for entry in entries]

    def remove_terms(self, sources: Iterable[str | Sequence[str]]) -> list[TermChange]:
        """Removes every term of these sources, in any case of letters. Returns those removed.

        A Term, or a source and a target, removes only that target. The export's own can go too.
        """
        return self.add_terms([], instead_of=sources)

    def terms(self) -> list[Term]:
        """The stored terms that are in force, the export's own too, sorted by source."""
        if not self.takes_terms:
            return []
        with self._replica.reading() as model:
            (lines,) = model.call("list_terms", ping=[0])["terms"]
        terms = (Term(*cells) for cells in _table(lines))
        return sorted(terms, key=lambda term: term.source.casefold())

    def term_history(self) -> list[TermChange]:
        """The terms that have been added or removed, oldest first, with the ids for `undo`."""
        return [entry.term for entry in self._replica.journal.changes() if entry.kind]

    def undo(self, id: str, *more: str, wait: bool = True) -> list[Edit | TermChange]:
        """Gives the model that never learnt any text of these ids. Returns what was withdrawn.

        An id is an edit's, a TermChange's, or a TermChange's `call`, which stands for all of them.

        They stop being offered at once, and other calls go on while the later edits are replayed.
        Without `wait`, another thread does that, and `catch_up` waits for it.
        """
        ids = list(dict.fromkeys(map(as_id, [id, *more])))
        check_known(ids, self._replica.journal)
        return [entry.change for entry in self._replica.withdraw(ids, wait)]

    def catch_up(self) -> None:
        """Returns when every undo so far has been replayed."""
        self._replica.catch_up()

    def reset(self) -> list[Edit | TermChange]:
        """Withdraws every edit and every change of terms, and returns them."""
        return [entry.change for entry in self._replica.withdraw(None)]

    def erase(self, id: str, *more: str) -> Erased:
        """As `undo`, also for ids that are undone already, and leaves no byte of their texts.

        Versions that were published with them are named, and left as they are. If this is
        interrupted, call it again.
        """
        ids = list(dict.fromkeys(map(as_id, [id, *more])))
        check_known(ids, self._replica.journal, withdrawn_too=True)
        return self._replica.erase(ids)

    def erase_all(self) -> Erased:
        """As `erase`, for every edit and term that the state folder has ever had."""
        return self._replica.erase(None)

    def publish(self, export_dir: str | Path, read_only: bool = False) -> Path:
        """Writes the model with all that it has learnt as the next version in `export_dir`."""
        return self._replica.publish(Path(export_dir), read_only)

    def history(self, id: str | None = None, last: int | None = None) -> list[Edit]:
        """The edits, oldest first: all, or one `id`'s, or only the `last` so many."""
        check_count(last, "last", least=0)
        chosen = None if id is None else as_id(id)
        most = None if last is None else min(int(last), 2**63 - 1)
        return [entry.edit for entry in self._replica.journal.entries(chosen, most)]

    def status(self) -> Status:
        return self._replica.status()

    def warm_up(self) -> None:
        """Pays now for the first `translate` and `learn`, which are slow. Changes nothing."""
        with self._replica.reading() as model:
            if self._export.metadata["xla"]:
                model.call("warm_up", ping=[0])
                if self.learner:
                    model.call("warm_up_learning", ping=[0])
            if self.learner:
                blank = self.learner.entry(self._export, "", ("", "", ""), now())
                prepare_update(model, blank)
                if PAIRS in self._export.metadata:
                    prepare_update(model, blank.as_pair)
        self.search([""])

    def close(self) -> None:
        """Frees the model and the state folder. Without one, all that was learnt is lost."""
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _learner(self) -> LearnerChoice:
        return self.learner or LearnerChoice.of(self._export)  # which says why it cannot

    def _call_in_batches(
        self, signature: str, hypotheses: int, /, **inputs: list[Any]
    ) -> list[dict[str, Any]]:
        """The outputs for each row, in the order of the inputs."""
        sizes = [max(map(_size, inputs, row)) for row in zip(*inputs.values(), strict=True)]
        rows = {}
        with self._replica.reading(inputs["source"]) as model:
            for batch in batches_by_length(sizes, hypotheses, self._replica.most_characters):
                check_stopped()
                chosen = {name: [values[i] for i in batch] for name, values in inputs.items()}
                reply = model.call(signature, **chosen)
                for place, index in enumerate(batch):
                    rows[index] = {name: values[place] for name, values in reply.items()}
        return [rows[index] for index in range(len(sizes))]


def check_known(ids: Iterable[str], journal: Journal, withdrawn_too: bool = False) -> None:
    for id in map(as_id, ids):
        if not (journal.changes(id) or (withdrawn_too and journal.withdrawn_changes(id))):
            fate = "erased" if withdrawn_too else "undone"
            raise UnknownEditError(f"No edit has the id {id!r}, or it is {fate}. See `history`.")


def _ignore(*_: object) -> None:
    pass


def _choice(
    export: Export, learner: str | None, settings: Mapping[str, Any] | None
) -> LearnerChoice | None:
    learns = export.metadata["learners"] or learner or settings
    return LearnerChoice.of(export, learner, settings) if learns else None


def _size(name: str, value: object) -> int:
    """A term counts as a character, which keeps a batch within the graph's limit on terms."""
    if not isinstance(value, str):
        return 0
    return value.count("\n") if name == "terms" else size_of(value)


def _table(lines: bytes) -> list[list[str]]:
    return [line.split("\t") for line in lines.decode().split("\n") if line]


def _applied(report: bytes) -> list[AppliedTerm]:
    rows = _table(report)
    return [AppliedTerm(source, target, kind, mark == "1") for source, target, kind, mark in rows]


def _candidates(source: str, row: dict[str, Any]) -> list[Candidate]:
    texts = row["translations"][: row["count"]]
    reports = row.get("term_report", [b""] * len(texts))
    found = zip(texts, row["log_probs"], row["scores"], reports, strict=False)
    truncated, match = row["truncated"], row.get("match", 0.0)
    return [
        Candidate(text.decode(), log_prob, score, truncated, match).of(source, _applied(report))
        for text, log_prob, score, report in found
    ]
