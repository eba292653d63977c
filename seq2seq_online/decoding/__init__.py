"""Text to text: beam search and forced scoring, for any architecture."""
