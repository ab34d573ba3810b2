"""The `stretto` command."""

from stretto.ops.cli.app import chain_audit, main

__all__ = ["chain_audit", "main"]
