"""Sentence-embedding models, for routing, code search and skills. They need the `embed` extra."""
