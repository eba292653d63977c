import json

FIRST = """{
  "title": "Open the file",
  "menu": {
    "save": "Save caf\\u00e9 \\"now\\"",
    "size": 12,
    "home": "https://example.org/a"
  },
  "steps": ["Pick a name", "Press the button"]
}
"""
SECOND = FIRST.replace('    "size"', '    "new": "Brand new text",\n    "size"')
BROKEN, BROKEN_LINE = '{\n  "a": "b",\n}\n', 3
DEEP = "[" * 100_000


def texts(content):
    return strings_in(json.loads(content))


def strings_in(value):
    if isinstance(value, dict | list):
        values = value.values() if isinstance(value, dict) else value
        return [text for each in values for text in strings_in(each)]
    return [value] if isinstance(value, str) else []
