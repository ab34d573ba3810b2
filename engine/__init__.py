"""How a run advances: compiler, ledger, guards, recovery, history and client. Internal."""
