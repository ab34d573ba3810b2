"""Embedding models and cross-encoders, for routing and search. They need the `embed` extra."""
