"""A glossary in the graph: storing terms, finding them in a source, and having them written."""
