"""The truth about every run, in Redis. `lua/prelude.lua` lists the keys."""
