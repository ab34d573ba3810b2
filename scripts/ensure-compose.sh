#!/bin/sh
# Installs Docker Compose, which checks ops/deploy/compose.yaml without an engine, unless there is
# one. The Makefile puts .tools/bin on PATH.
set -eu

{ docker compose version || docker-compose version; } >/dev/null 2>&1 && exit

if ! command -v micromamba >/dev/null; then
    echo "There is no Docker Compose, and no micromamba to install it. Its test will be skipped." >&2
    exit
fi

echo "There is no Docker Compose. Installing it with micromamba."
micromamba create --yes --quiet --prefix "$PWD/.tools/compose" \
    --override-channels --channel conda-forge docker-compose
mkdir -p .tools/bin && ln -sf ../compose/bin/docker-compose .tools/bin/
