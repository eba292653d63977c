"""Flutter's ARB: JSON whose `@name` describes the message `name`. Plurals are ICU's."""

from pathlib import Path

from seq2seq_online.monolingual.json_file import tree
from seq2seq_online.monolingual.outline import Node, Outline


def parse(content: str, path: Path) -> Outline:
    root = tree(content, path)
    members = {node.key: node for node in root.children}
    for node in root.children:
        about = _fields(members.get(f"@{node.key}"))
        node.note = about.get("description", "")
        node.locked = node.key.startswith("@") or about.get("type", "text") != "text"
    locale = members.get("@@locale")
    if not (locale and locale.texts):
        return Outline(root)
    code = locale.texts[0]
    return Outline(root, code.value, ((code.start + 1, code.end - 1),), "_")


def _fields(node: Node | None) -> dict[str, str]:
    return {each.key: each.texts[0].value for each in node.children if each.texts} if node else {}
