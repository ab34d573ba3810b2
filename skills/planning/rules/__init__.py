"""The built-in checks, detectors and scores. docs/reference/planning.md states them."""
