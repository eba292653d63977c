"""What keys mean in JSON and YAML alike: the forms of a plural, and a language above all others."""

import re
from collections import defaultdict
from pathlib import Path

from seq2seq_online.formats.languages import UNMISTAKABLE, parse
from seq2seq_online.formats.path_languages import languages_in
from seq2seq_online.formats.plurals import CATEGORIES
from seq2seq_online.monolingual.outline import Node, Outline, PluralKey

# i18next's `files_one` and `place_ordinal_two`, or Rails's `one` under `files`.
_FORM = re.compile(rf"(?s)(.*[_.]|)({'|'.join(CATEGORIES)})")
_CODE = re.compile(r"[a-z]{2,3}(?:[-_][A-Z0-9][A-Za-z0-9]{1,3})*")


def outline(root: Node, content: str, path: Path) -> Outline:
    for node in root.walk():
        if [text.value for text in node.texts] in (["ltr"], ["rtl"]):  # a setting, not a word
            node.texts = []
        _mark_plurals(node.children, content)
    if len(root.children) != 1 or not _is_language(only := root.children[0], path):
        return Outline(root)
    code, start = only.key, content.index(only.key, only.start)
    only.key = ""  # so that it matches its counterpart in another language
    return Outline(root, code, ((start, start + len(code)),), "_" if "_" in code else "-")


def _mark_plurals(siblings: list[Node], content: str) -> None:
    """A key may only look like a form: `step_two` and `gender_other` are none."""
    groups = defaultdict(list)
    for node in siblings:
        if key := _plural_key(node, content):
            groups[key.stem].append((node, key))
    for group in groups.values():
        categories = {key.category for _, key in group}
        texts = [text.value for node, _ in group for text in node.texts]
        counts = any("count" in text for text in texts) or group[0][1].ordinal
        is_plural = counts or categories in ({"one", "other"}, {"zero", "one", "other"})
        if is_plural and "other" in categories and len(texts) == len(group):
            for node, key in group:
                node.plural = key


def _plural_key(node: Node, content: str) -> PluralKey | None:
    if not (node.texts and (found := _FORM.fullmatch(node.key))):
        return None
    at = content.rfind(found[2], node.start, node.texts[0].start)
    return PluralKey(found[1], found[2], at, found[1].endswith("ordinal_")) if at >= 0 else None


def _is_language(node: Node, path: Path) -> bool:
    """Words such as `app` and `no` are codes too, so most need the path to agree."""
    if node.texts or not _CODE.fullmatch(node.key) or not parse(node.key):
        return False
    language, *region = re.split("[-_]", node.key)
    named = {code.partition("_")[0] for code in languages_in(path)}
    return language in UNMISTAKABLE or language in named or bool(region)
