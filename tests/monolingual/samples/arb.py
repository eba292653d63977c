import json

FIRST = """{
  "title": "Open the file",
  "@title": {"description": "On the first page"},
  "greeting": "Hello {name}",
  "@greeting": {"placeholders": {"name": {"type": "String", "example": "Some name"}}}
}
"""
SECOND = FIRST.replace('  "greeting"', '  "new": "Brand new text",\n  "greeting"')
BROKEN, BROKEN_LINE = '{\n  "a": "b"\n  "c": "d"\n}\n', 3
DEEP = '{"a":' * 100_000


def texts(content):
    return [text for key, text in json.loads(content).items() if not key.startswith("@")]
