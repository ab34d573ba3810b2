"""`python -m stretto.ops.cli`."""

from stretto.ops.cli import main

main()
