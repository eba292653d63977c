"""What one request may ask for. docs/server.md lists these for users."""

BODY_BYTES = 2**20
UPLOAD_BYTES = 32 * 2**20  # as sent, and unpacked
SEGMENTS_A_CALL = 128
SEGMENTS_A_DOCUMENT = 10_000  # to translate
FINISHED_SEGMENTS_SHOWN = 20_000  # a document with more shows none of them
SEGMENT_CHARACTERS = 40_000  # in a document, so that a few fit in one request
PHRASE_CHARACTERS = 1000  # that a memory is searched for
NAME_CHARACTERS = 1000
MEMORIES = 2000  # Weblate alone may keep 1,000 names of glossaries
UNFINISHED_IMPORTS = 8
GLOSSARIES_A_MEMORY = 1000  # that its keys have made
KEYS_A_MEMORY = 100

SHORT_CALL_CHARACTERS = 2000  # a call with more is done in parts, and gives way to short ones
# For each memory.
WAITING_TRANSLATIONS = 128  # more than the 100 connections that HTTP clients commonly pool
WAITING_LONG_CALLS = 128
WAITING_UPLOADS = 16
WAITING_EDITS = 256
WAITING_WEBHOOKS = 10_000  # Weblate sends none again
WAITING_LOOKUPS = 128
