"""Uses an export, which it knows only by its signatures."""
