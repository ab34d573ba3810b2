"""The duties that every worker shares. None needs a leader: each is safe in all workers at once."""
