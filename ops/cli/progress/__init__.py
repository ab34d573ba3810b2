"""Shows a run as it goes: live on a terminal, and in a few plain lines elsewhere."""
