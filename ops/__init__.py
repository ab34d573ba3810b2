"""How people reach Stretto: the command line, the API, the console and the audit. Internal."""
