#!/bin/sh
# Installs a Redis server for the tests, unless there is one. The Makefile puts .tools/bin on PATH.
set -eu

have_server() {
    .venv/bin/python -c 'from stretto.ops.local.redis import server_binary; exit(not server_binary())'
}

with_micromamba() {
    micromamba create --yes --quiet --prefix "$PWD/.tools/redis" \
        --override-channels --channel conda-forge 'redis-server>=6.2' &&
        mkdir -p .tools/bin &&
        ln -sf ../redis/bin/redis-server .tools/bin/
}

with_apt() {
    if [ "$(id -u)" -eq 0 ]; then sudo=; else sudo=sudo; fi
    $sudo apt-get update -qq &&
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes redis-server
}

with_brew() {
    brew install redis
}

have_server && exit

for installer in micromamba apt brew; do
    command -v $installer >/dev/null || continue
    echo "The tests need Redis 6.2 or newer, and PATH has none. Installing it with $installer."
    if with_$installer && have_server; then
        echo "Installed $(command -v redis-server)"
        exit
    fi
done

echo "Redis could not be installed. Put redis-server or valkey-server, 6.2 or newer, on PATH." >&2
[ -z "${CI:-}" ] || exit 1
echo "Until then, the tests that need it are skipped." >&2
