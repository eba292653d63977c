"""What the server keeps: its memories, with their models, journals, terms and keys."""
