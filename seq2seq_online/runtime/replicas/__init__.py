"""A host's model, kept in step with its journal. `replica.py` is the interface."""
