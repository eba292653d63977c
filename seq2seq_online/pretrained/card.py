"""What a model's README and LICENSE say of its licence and its languages."""

import re
from typing import Any

import yaml

from seq2seq_online.pretrained.sources import ModelFiles

_FRONT_MATTER = re.compile(r"\s*---\s*\n(.*?)\n---", re.DOTALL)
_LICENCE_TITLES = {
    "Attribution 4.0 International": "cc-by-4.0",
    "Apache License Version 2.0": "apache-2.0",
    "MIT License": "mit",
}


def licence(files: ModelFiles) -> str | None:
    """The hub's name for it where there is one, or else the first line of its text."""
    front = _front_matter(files)
    named = front.get("license_name") or front.get("license")
    if names := _texts(named):
        return ", ".join(names)
    if line := re.search(r"^[*\- ]*licen[sc]e\W*:[* ]*(\w.*)", _text(files), re.I | re.M):
        return line[1].strip()
    text = _text(files, "LICENSE").strip()
    opening = " ".join(text[:300].split())
    known = (name for title, name in _LICENCE_TITLES.items() if title in opening)
    return next(known, text.partition("\n")[0].strip()[:100] or None)


def declared_languages(files: ModelFiles) -> tuple[list[str], list[str]]:
    """The codes of the sources and of the targets, as OPUS-MT's READMEs give them."""
    readme = _text(files)
    sides = []
    for side in "source", "target":
        pattern = rf"^[*\- ]*{side} language(?:s|\(s\))?\W*:(.*)"
        sides.append(codes_in(" ".join(re.findall(pattern, readme, re.I | re.M))))
    # The oldest name their pair only in the address of the zip.
    if not any(sides) and (pair := re.search(r"MT-models/([\w+]+)-([\w+]+)/", readme)):
        return codes_in(pair[1]), codes_in(pair[2])
    return sides[0], sides[1]


def mentioned_languages(files: ModelFiles) -> list[str]:
    return _texts(_front_matter(files).get("language"))


def codes_in(listed: Any) -> list[str]:
    return re.findall(r"\w[\w-]*", " ".join(_texts(listed)))


def _texts(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [value for value in values if isinstance(value, str) and value]


def _front_matter(files: ModelFiles) -> dict[str, Any]:
    """Empty if it cannot be read: a model works without its card."""
    front = _FRONT_MATTER.match(_text(files))
    try:
        # The base loader leaves `no`, which is Norwegian, as text.
        values = yaml.load(front[1], yaml.BaseLoader) if front else {}
    except (yaml.YAMLError, RecursionError):
        return {}
    return values if isinstance(values, dict) else {}


def _text(files: ModelFiles, name: str = "README.md") -> str:
    if name not in files.names:
        return ""
    with files.reading(name):
        return files.path(name).read_text(encoding="utf-8-sig", errors="replace")
