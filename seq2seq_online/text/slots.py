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

# A pretrained model is shown a number for a number, so that the words round it agree. In its
# source, such a slot is followed by a hint: the number itself, or one that is read like it.
HINTED = VALUES + AFFIXES
MANY, YEAR = "150", "2010"
HINTS = (*map(str, range(100)), MANY, YEAR)
HINT_MARK = "\ufdd1"  # a noncharacter
# A model that is trained here learns what these mean after a slot. No other "#" is ever shown.
NUMBER, ONE = "#", "#1"


def hinted(slot: str, hint: str) -> str:
    return f"{slot}{HINT_MARK}{hint}{HINT_MARK}"
