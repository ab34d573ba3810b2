"""A client's way through the HTTP API."""
