"""The three judges, before, during and after a plan, and what they decide."""
