"""What a new service does first. It imports nothing else, because the whole process is timed."""

import sys

import stretto

print(stretto.Client().submit(sys.argv[1], {"n": 0}).id)
