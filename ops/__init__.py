"""How people reach Stretto: the command line and the local stack. Internal."""
