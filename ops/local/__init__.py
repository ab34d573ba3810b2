"""The local stack: a private Redis and workers, for one folder on one machine."""
