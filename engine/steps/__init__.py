"""The interpreter: from a claimed position to the move that the ledger should commit."""
