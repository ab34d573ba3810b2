"""The `stretto` command."""

from stretto.ops.cli.app import main

__all__ = ["main"]
