#!/bin/sh
# Prints the path of a Python that is new enough: $PYTHON if it is set, else the first on PATH.
set -eu

if [ -n "${PYTHON:-}" ]; then
    set -- "$PYTHON"
else
    set -- python3 python3.13 python3.12 python3.11 python
fi

for python; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        command -v "$python"
        exit
    fi
done

echo "Stretto needs Python 3.11 or newer, and $1 is $("$1" --version 2>/dev/null || echo missing)." >&2
echo "Install a newer one, or name it: make PYTHON=/path/to/python3.12 ..." >&2
exit 1
