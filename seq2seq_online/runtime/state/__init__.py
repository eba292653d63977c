"""A state folder: its journal, its snapshots and its lock."""
