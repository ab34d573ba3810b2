#!/bin/sh
# Installs a Valkey server for the heavy tests, unless there is one. The Makefile puts .tools/bin
# on PATH.
set -eu

have_server() {
    command -v valkey-server >/dev/null
}

with_micromamba() {
    micromamba create --yes --quiet --prefix "$PWD/.tools/valkey" \
        --override-channels --channel conda-forge valkey-server &&
        mkdir -p .tools/bin &&
        ln -sf ../valkey/bin/valkey-server .tools/bin/
}

with_apt() {
    if [ "$(id -u)" -eq 0 ]; then sudo=; else sudo=sudo; fi
    $sudo apt-get update -qq &&
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes valkey-server
}

with_brew() {
    brew install valkey
}

have_server && exit

for installer in micromamba apt brew; do
    command -v $installer >/dev/null || continue
    echo "The heavy tests need Valkey, and PATH has none. Installing it with $installer."
    "with_$installer" && have_server && exit
done

echo "Valkey could not be installed. Put valkey-server on PATH." >&2
[ -z "${CI:-}" ] || exit 1
echo "Until then, the tests that need it are skipped." >&2
