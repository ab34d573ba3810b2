"""Values with `${…}` expressions in them."""

from stretto.compose.expressions.template import Template

__all__ = ["Template"]
