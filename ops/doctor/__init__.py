"""Looks for what would lose runs or leave them waiting."""
