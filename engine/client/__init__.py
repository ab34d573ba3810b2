"""Submitting runs and following them."""
