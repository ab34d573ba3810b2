#!/bin/sh
# Rewrites constraints.txt, for every platform and supported Python. Arguments go to uv.
set -eu

python=$(sh scripts/find-python.sh)
PATH=$PATH:$PWD/.tools/uv/bin

if ! command -v uv >/dev/null; then
    echo "Installing uv into .tools"
    "$python" -m venv .tools/uv
    .tools/uv/bin/python -m pip install --quiet --disable-pip-version-check uv
fi

uv pip compile pyproject.toml --all-extras --universal --python "$python" --python-version 3.11 \
    --quiet --no-annotate --custom-compile-command 'make constraints' -o constraints.txt "$@"
