"""Picks the skill for a request in plain words. `router.route` is the way in."""
