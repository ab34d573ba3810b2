#!/bin/sh
# Installs a PostgreSQL server for the tests and benchmarks, unless there is one.
set -eu
. scripts/servers.sh

have_server() {
    .venv/bin/python -c 'from benchmarks.harness.servers import postgres_folder as f; exit(not f())'
}

with_micromamba() { from_conda postgres postgresql && link_program ../postgres/bin/initdb; }
with_apt() { from_apt postgresql; }

with_brew() {
    brew install postgresql@17 && link_program "$(brew --prefix postgresql@17)/bin/initdb"
}

# Root runs the server as `nobody`, who may be unable to read this folder, so it tries apt first.
if [ "$(id -u)" -eq 0 ]; then installers="apt micromamba"; else installers=; fi
ensure PostgreSQL initdb "$installers"
