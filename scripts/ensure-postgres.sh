#!/bin/sh
# Installs a PostgreSQL server for the tests and benchmarks, unless there is one. The Makefile
# puts .tools/bin on PATH.
set -eu

have_server() {
    .venv/bin/python -c 'from benchmarks.harness.servers import postgres_folder as f; exit(not f())'
}

link_initdb() {
    mkdir -p .tools/bin && ln -sf "$1/bin/initdb" .tools/bin/
}

with_micromamba() {
    micromamba create --yes --quiet --prefix "$PWD/.tools/postgres" \
        --override-channels --channel conda-forge postgresql &&
        link_initdb ../postgres
}

with_apt() {
    if [ "$(id -u)" -eq 0 ]; then sudo=; else sudo=sudo; fi
    $sudo apt-get update -qq &&
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes postgresql
}

with_brew() {
    brew install postgresql@17 && link_initdb "$(brew --prefix postgresql@17)"
}

have_server && exit

# Root runs the server as `nobody`, who may be unable to read this folder, so it tries apt first.
if [ "$(id -u)" -eq 0 ]; then installers="apt micromamba"; else installers="micromamba apt brew"; fi

for installer in $installers; do
    command -v "$installer" >/dev/null || continue
    echo "The tests and benchmarks need PostgreSQL, and there is none. Installing it with $installer."
    "with_$installer" && have_server && exit
done

echo "PostgreSQL could not be installed. Put its initdb on PATH." >&2
exit 1
