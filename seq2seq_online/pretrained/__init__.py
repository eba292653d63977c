"""Fetches and reads other people's checkpoints, in NumPy alone."""
