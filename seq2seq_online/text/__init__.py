"""Subword vocabularies and the in-graph tokenizer."""
