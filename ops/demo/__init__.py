"""`stretto demo`: a survey of the docstrings in Python's standard library."""
