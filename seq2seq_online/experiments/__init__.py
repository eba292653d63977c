"""Measuring what a model learns."""
