"""Machine translation that learns from each correction."""
