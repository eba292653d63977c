import yaml

from tests.monolingual.samples.json_file import strings_in

FIRST = """# The app's texts
---
title: Open the file  # on the first page
menu: &menu
  # A verb
  save: 'Save it''s copy'
  size: 12
  order:
    - :day
    - :month
  help: >
    A long text that
    is folded.

  notes: |-
    First line
    Second line
inline: {one_way: Go left, other_way: "Go\\tright"}
steps:
- Pick a name
- label: Press the button
"""
SECOND = FIRST.replace("  size:", "  # Added later\n  new: Brand new text\n  size:")
BROKEN, BROKEN_LINE = "a: b\nc: d: e\n", 2
DEEP = "[" * 100_000


def texts(content):
    return strings_in(yaml.safe_load(content))
