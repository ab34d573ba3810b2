"""Each module has `run(options)`, which measures and yields tables."""
