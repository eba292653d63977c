"""Learns what Weblate's signed webhook reports as confirmed, and withdraws what it takes back."""

import hashlib
import re
import secrets
from datetime import datetime
from functools import partial
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from standardwebhooks import Webhook, WebhookVerificationError

from seq2seq_online.formats.languages import agrees, name_of
from seq2seq_online.formats.plurals import forms_of, likely_rule
from seq2seq_online.formats.po_syntax import MOST_FORMS
from seq2seq_online.formats.units import Languages
from seq2seq_online.server import limits
from seq2seq_online.server.actions import edits_of
from seq2seq_online.server.incoming.calls import Call
from seq2seq_online.server.incoming.fields import Text, checked, json_object
from seq2seq_online.server.languages import is_own_variety, pair_for, unsupported
from seq2seq_online.server.replies import RequestError, success
from seq2seq_online.server.services import Services
from seq2seq_online.server.store.edits import DOUBT, Edits
from seq2seq_online.server.store.memories import DEFAULT

router = APIRouter()
# Not drafts, uploads or automatic translation, which would teach the model its own output.
_CONFIRMED = {
    "Translation added",
    "Translation changed",
    "Translation approved",
    "Suggestion accepted",
}
_REVERTED, _MARKED = "Translation reverted", "Marked for edit"
# A change does not say that its component is a glossary. The one that Weblate makes is "glossary".
_GLOSSARY = re.compile("glossar|terminology|termbase", re.IGNORECASE)


class Change(BaseModel):
    action: Text
    timestamp: datetime
    source: list[Text] = []
    target: Annotated[list[Text], Field(max_length=MOST_FORMS)] = []  # a text for each plural form
    translation: Text = ""  # the target's language
    url: Text = ""  # of the string
    context: Text = ""  # msgctxt, or the string's key
    component: Text = ""


@router.post("/webhooks/weblate")
async def receive(
    request: Request,
    memory: str | None = None,
    key_id: str | None = None,
    language: str = "",
    glossaries: str = "",
) -> Response:
    """`language` is the code to learn, if not the model's. `glossaries` lists components.

    With `key_id`, the secret is that key's, and opens only its memory.
    """
    server: Services = request.app.state.services
    if not server.secrets.webhook:
        message = "The webhook is off. Give the server its secret in SEQ2SEQ_WEBHOOK_SECRET."
        raise RequestError(403, "Forbidden", message)
    body, secret, key = await request.body(), server.secrets.webhook, None
    if key_id is not None:
        key = next((key for key in server.keys.all() if key.id == key_id), None)
        # An unknown id must fail just as a wrong signature does.
        secret = key.webhook_secret(secret) if key else secrets.token_bytes()
    try:
        Webhook(secret).verify(body, dict(request.headers), json_parse=False)
    except WebhookVerificationError as error:
        message = f"{error}. Check the add-on's secret, and both machines' clocks."
        raise RequestError(401, "Authentication", message) from None
    change = checked(Change, json_object(body))
    if change.action not in {*_CONFIRMED, _REVERTED, _MARKED}:
        return _ignored(f"{change.action!r} confirms no translation")
    call, delivery = Call(request, key), request.headers["webhook-id"]
    pairs = call.pairs(memory)
    if language and "." not in (memory or ""):
        # Also those that are left out, or their text would go to the one that is served.
        pairs = list(map(server.memories.languages_of, server.memories.parts_of(DEFAULT)))
    wanted = [language] if language else [target for _, target in pairs]
    if not any(is_own_variety(change.translation, code) for code in wanted):
        listed = " or ".join(map(repr, wanted))
        return _ignored(f"it is in {change.translation!r}, and only {listed} is learnt")
    pair = pairs[0] if len(pairs) == 1 else _pair_among(pairs, change, language, call, memory)
    is_listed = change.component and change.component in glossaries.split(",")
    if is_listed or _GLOSSARY.search(change.component):
        return _ignored("a glossary's term is no sentence")
    if not change.source:
        return _ignored("it has no source")
    part = server.memories.part_of(call.memory_with_model(memory), pair)
    apply = partial(_apply, server, part, change, delivery)
    return await call.run(server.lanes.edits, part, apply, queue=limits.WAITING_WEBHOOKS)


def _pair_among(
    pairs: list[Languages], change: Change, language: str, call: Call, memory: str | None
) -> Languages:
    """A change does not say which language its source is in, so its target must tell."""
    suited = [p for p in pairs if is_own_variety(change.translation, p[1])]
    suited = suited or [pair_for(("", language), pairs)]
    # With es-en beside en-es, a change in English may be that of a project's source.
    may_be_source = any(agrees((change.translation, ""), p) for p in pairs if p not in suited)
    if len(suited) > 1 or may_be_source:
        handle = f"{call.memory(memory)['id']}.{name_of(suited[0])}"
        raise unsupported(f"so add memory={handle} or its like", pairs)
    return suited[0]


def _apply(server: Services, part: int, change: Change, delivery: str) -> Response:
    address = urlsplit(change.url)
    id = f"weblate:{address.path}?{address.query}" if address.query else f"weblate:{delivery}"
    with edits_of(server, part) as edits:
        return _String(server, part, edits, id).apply(change)


class _Pair(NamedTuple):
    source: str
    context: str
    target: str


class _String:
    """One of Weblate's strings.

    Its last plural form has its id, the first `ID#singular`, and the others `ID#form-2` and so on.
    The table `deliveries` has when it last changed, and a row for each text it was confirmed with.
    """

    def __init__(self, server: Services, part: int, edits: Edits, id: str) -> None:
        self._records, self._part, self._edits, self._id = server.records, part, edits, id

    def apply(self, change: Change) -> Response:
        time = change.timestamp.timestamp()
        with self._edits.turn:
            last_time = self._time_of(self._id)
            if last_time is not None and last_time > time:
                return _ignored("a later change of this string has arrived")
            forms = self._forms(change)
            confirmed = {
                id: pair for id, pair in forms.items() if self._is_confirmed(change, id, pair)
            }
            withdrawn, learnt = self._edits.withdraw(self._taken_back(change, forms)), []
            for id, (source, context, target) in confirmed.items():
                if last_time == time and self._last_target(id) == target:  # delivered again
                    learnt.append(self._edits.of(id)[-1])
                else:
                    learnt.append(self._edits.learn(source, target, id, context))
                    self._record(_wording(id, target), time)
            if learnt or withdrawn or change.action != _MARKED:
                self._record(self._id, time)
        if not learnt and not withdrawn:
            return _ignored("it has no confirmed translation")
        reply: dict[str, object] = {"learnt": [edit.id for edit in learnt], "withdrawn": withdrawn}
        doubtful = any(edit.doubtful for edit in learnt)
        return success(reply | {"doubtful": doubtful} | ({"warning": DOUBT} if doubtful else {}))

    def _forms(self, change: Change) -> dict[str, _Pair]:
        """The plural rule is not sent. Weblate's default for a language is CLDR's."""
        if len(change.source) == 1:
            return {self._id: _Pair(change.source[0], change.context, [*change.target, ""][0])}
        targets = change.target or [""] * MOST_FORMS  # any of them may have been learnt
        rule = likely_rule(change.translation, len(targets))
        forms = forms_of(change.source[0], change.source[-1], rule, change.context)
        names = ["#singular", *(f"#form-{n}" for n in range(2, len(targets)))][: len(targets) - 1]
        return {
            self._id + name: _Pair(*form.paired(text), text)
            for name, form, text in zip([*names, ""], forms, targets, strict=True)
        }

    def _taken_back(self, change: Change, forms: dict[str, _Pair]) -> list[str]:
        """The forms whose last edit no longer stands. A new wording just outranks the old one."""
        if change.action == _MARKED:  # a draft on top of a confirmed text says nothing against it
            return [id for id, (*_, text) in forms.items() if self._last_target(id) == text]
        if change.action == _REVERTED:
            return [id for id, (*_, text) in forms.items() if self._last_target(id) != text]
        return [id for id, (*_, text) in forms.items() if not text.strip()]

    def _is_confirmed(self, change: Change, id: str, pair: _Pair) -> bool:
        """A revert does not say whether it restores a draft, so its text must be known."""
        source, _, target = pair
        if change.action == _REVERTED:
            is_held = any(edit.target == target for edit in self._edits.of(id))
            return is_held or self._time_of(_wording(id, target)) is not None
        return change.action in _CONFIRMED and bool(target.strip() and source.strip())

    def _last_target(self, id: str) -> str | None:
        return next((edit.target for edit in self._edits.of(id)[-1:]), None)

    def _time_of(self, id: str) -> float | None:
        query = "SELECT time FROM deliveries WHERE memory = ? AND id = ?"
        return next((row["time"] for row in self._records(query, self._part, id)), None)

    def _record(self, id: str, time: float) -> None:
        self._records("REPLACE INTO deliveries VALUES (?, ?, ?)", self._part, id, time)


def _wording(id: str, target: str) -> str:
    return f"{id} {hashlib.sha256(target.encode()).hexdigest()[:16]}"


def _ignored(reason: str) -> Response:
    return success({"learnt": [], "ignored": reason})
