"""What a step can do: the skill contract, the registry and packs. Internal."""
