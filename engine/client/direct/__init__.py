"""A client's way straight to Redis."""
