"""Durable, private files: SQLite, and who may read what."""
