#!/bin/sh
# Installs a Redis server for the tests, unless there is one.
set -eu
. scripts/servers.sh

have_server() {
    .venv/bin/python -c 'from stretto.ops.local.redis import server_binary; exit(not server_binary())'
}

with_micromamba() { from_conda redis 'redis-server>=6.2' && link_program ../redis/bin/redis-server; }
with_apt() { from_apt redis-server; }
with_brew() { brew install redis; }

ensure "Redis 6.2 or newer" "redis-server or valkey-server" || skip_outside_ci
