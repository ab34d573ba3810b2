"""`make chaos`, which is `command.py` in namespaces of its own."""

import os
import sys

from tests.chaos.storm.network import isolated

if sys.platform != "linux":
    sys.exit("The storm needs Linux, for its network namespaces.")
os.execvp("unshare", isolated(sys.executable, "-m", "tests.chaos.command", *sys.argv[1:]))
