"""The symbols that stand for spans in the text that a model reads and writes.

Each is a control character, whose byte token every vocabulary has. So text with slots in it is
still plain text to the tokenizer. A control character in the user's text is itself a span.
"""

VALUES = "\x01\x02\x03\x04"  # placeholders, numbers, addresses and codes that stand as words
AFFIXES = "\x05\x06"  # those that touch a letter in the source, as in "21st"
LEADERS = "\x07\x08\x1a\x1b"  # placeholders and lone tags before a word, as in "{0}Open"
OPENERS = "\x0e\x0f\x10\x11"
CLOSERS = "\x12\x13\x14\x15"  # in the order of their openers
LONE_TAGS = "\x16\x17\x18\x19"

KINDS = (VALUES, AFFIXES, LEADERS, OPENERS, CLOSERS, LONE_TAGS)
WORD_STARTERS = LEADERS + OPENERS
TAGS = WORD_STARTERS + CLOSERS + LONE_TAGS
SLOTS = "".join(KINDS)
