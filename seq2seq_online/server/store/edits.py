"""What the routes need to know of a memory's edits, without reading them all."""

import itertools
import re
import threading
from collections import defaultdict
from weakref import WeakKeyDictionary

from seq2seq_online.runtime.results import Edit
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.server.store.weblate_masks import outline

DOUBT = (
    "The translation does not look like the model's target language. It is kept for this very "
    "source, but teaches nothing else."
)
_AGAIN = re.compile(r"#again-\d+$")


class Edits:
    """A view of one loaded memory. It is cheap to make: the index stays with the translator."""

    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self._index = _indexes.setdefault(translator, _Index())
        self.turn = self._index.turn  # held from looking at the edits until they are changed

    def learn(self, source: str, target: str, id: str | None, context: str = "") -> Edit:
        """Makes this the source's latest translation. If it is so already, a retry learns nothing.

        A Translator passes over a text that its id already has. So when another id has replaced
        that text meanwhile, it is learnt under `ID#again-2`, then `ID#again-3`, and so on.
        """
        texts = source, target, context
        with self.turn:
            latest = self._current().latest.get(source)
            if latest and _texts(latest) == texts:
                if id is None:
                    return latest
            elif id is not None:
                names = itertools.chain([id], (f"{id}#again-{n}" for n in itertools.count(2)))
                id = next(name for name in names if self._last_texts(name) != texts)
            return self._translator.learn(source, target, id, context)

    def of(self, id: str) -> list[Edit]:
        """All that `learn` has learnt for this id, oldest first."""
        return list(self._current().by_id.get(id, []))

    def withdraw(self, ids: list[str]) -> list[str]:
        """Undoes them, and waits for no replay. Returns the ids of the edits that there were."""
        with self.turn:
            held = list(dict.fromkeys(str(edit.id) for id in ids for edit in self.of(id)))
            if held:
                self._translator.undo(*held, wait=False)
            return held

    def sources_like(self, source: str) -> list[str]:
        """Those that differ from it only in tags and placeholders, the latest first."""
        with self._index.updating:
            return self._current().with_outline(outline(source))[::-1]

    def in_force(self) -> list[Edit]:
        """The latest of each source and context, oldest first."""
        with self._index.updating:  # or a pair that is being replaced could be missing
            return list(self._current().in_force.values())

    def _last_texts(self, id: str) -> tuple[str, str, str] | None:
        return next(map(_texts, self._translator.history(id, last=1)), None)

    def _current(self) -> "_Lookups":
        return self._index.brought_up_to(self._translator)


class _Lookups:
    def __init__(self) -> None:
        self.last: Edit | None = None
        self.latest: dict[str, Edit] = {}  # by source
        self.in_force: dict[tuple[str, str], Edit] = {}  # by source and context
        self.by_id: defaultdict[str, list[Edit]] = defaultdict(list)
        self._by_outline: defaultdict[str, list[str]] = defaultdict(list)
        self._not_outlined: list[str] = []  # that is slow, and only Weblate's calls need it

    def add(self, edit: Edit) -> None:
        self.last = self.latest[edit.source] = edit
        self.in_force.pop((edit.source, edit.context), None)  # so that it moves to the end
        self.in_force[edit.source, edit.context] = edit
        self.by_id[asked_id(str(edit.id))].append(edit)
        self._not_outlined.append(edit.source)

    def with_outline(self, wanted: str) -> list[str]:
        for source in self._not_outlined:
            if (key := outline(source)) != source:
                self._by_outline[key].append(source)
        self._not_outlined.clear()
        return self._by_outline.get(wanted, [])


class _Index:
    """Follows the journal, which the page and imports change too."""

    def __init__(self) -> None:
        self.turn, self.updating = threading.RLock(), threading.RLock()
        self._lookups = _Lookups()

    def brought_up_to(self, translator: Translator) -> _Lookups:
        with self.updating:
            known, head = self._lookups.last, translator.history(last=1)
            recent = []
            if known and head and head[0].step >= known.step:
                recent = translator.history(last=head[0].step - known.step + 1)
                recent = [edit for edit in recent if edit.step >= known.step]  # terms take steps
            if known and recent and place_of(recent[0]) == place_of(known):
                added = recent[1:]
            else:  # it is new, or something was undone
                self._lookups, added = _Lookups(), translator.history()
            for edit in added:
                self._lookups.add(edit)
            return self._lookups


_indexes: WeakKeyDictionary[Translator, _Index] = WeakKeyDictionary()


def place_of(edit: Edit | None) -> object:
    """Differs once this edit, or any before it, is undone. Its state is blank during a replay."""
    return edit and (edit.step, edit.id, edit.time, _texts(edit))


def asked_id(id: str) -> str:
    """The id that `Edits.learn` was given for the edit that has this one."""
    return _AGAIN.sub("", id)


def _texts(edit: Edit) -> tuple[str, str, str]:
    return edit.source, edit.target, edit.context
