"""Measures Stretto, alone and beside its peers. `python -m benchmarks --help` says how."""
