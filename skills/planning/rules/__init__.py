"""The built-in checks, detectors and scores. docs/planning.md states each rule."""
