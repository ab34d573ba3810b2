"""Redis's part in erasing runs. `lua/erase.lua` is the other half."""
