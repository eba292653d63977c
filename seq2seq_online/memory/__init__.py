"""The translation memory inside the graph: its store, exact and fuzzy matches, and its vote."""
