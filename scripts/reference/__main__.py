"""Writes the pages whose modules are named, or else all of them."""

import sys

from scripts.reference import MODULES, path_of, render

for name in sys.argv[1:] or MODULES:
    path_of(name).write_text(render(name), "utf-8")
