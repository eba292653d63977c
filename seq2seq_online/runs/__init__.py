"""A run on disk: its folder, its vocabularies, and loading its model."""
