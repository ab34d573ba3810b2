"""The HTTP API: `access/` says who may do what, `service/` does it, and `routes/` speak HTTP."""
