"""The APIs that translators' tools speak. Each only rewords what `actions.py` does."""
