"""One file per command, or group of commands.

Each imports what is slow to load inside its function, so that no command pays for another's needs.
"""
