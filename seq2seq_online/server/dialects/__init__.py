"""The APIs that translators' tools speak. Each only rewords what `service.py` does."""
