"""The Transformer, and what lets one that was trained elsewhere protect spans and learn."""
