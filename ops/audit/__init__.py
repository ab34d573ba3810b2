"""`chain_audit`: what the history says about chains, skills and guards."""
