#!/bin/sh
# Prints the path of a Python that Stretto supports: $PYTHON if it is set, else the first on PATH.
set -eu

if [ -n "${PYTHON:-}" ]; then
    set -- "$PYTHON"
else
    set -- python3 python3.14 python3.13 python3.12 python3.11 python
fi

for python; do
    if "$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null; then
        command -v "$python"
        exit
    fi
done

echo "Stretto needs Python 3.11 to 3.14, and $1 is $("$1" --version 2>/dev/null || echo missing)." >&2
echo "Install one of those, or name it: make PYTHON=/path/to/python3.12 ..." >&2
exit 1
