"""What the post-editing page works on: documents, their segments, and the history of edits."""
