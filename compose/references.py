"""Follows a JSON Schema's `$ref`."""

from collections.abc import Mapping
from typing import Any


def referenced(root: Mapping[str, Any], reference: str) -> Any:
    """The part of `root` that a pointer such as `#/$defs/Order` leads to, or else None."""
    # It is slow to import, and most schemas have no reference.
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable

    try:
        # An empty registry cannot fetch a remote reference.
        return Registry[Any]().resolver_with_root(Resource.opaque(root)).lookup(reference).contents
    # The last two are for a pointer that goes on past a scalar, or names a key of a list.
    except (Unresolvable, TypeError, ValueError):
        return None
