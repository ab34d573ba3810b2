#!/bin/sh
# Installs a RabbitMQ server for the heavy tests, unless there is one. The Makefile puts .tools/bin
# on PATH.
set -eu

have_server() {
    command -v rabbitmq-server >/dev/null
}

# The tests find conda-forge's Erlang from the link's target.
link_server() {
    mkdir -p .tools/bin && ln -sf "$1" .tools/bin/
}

with_micromamba() {
    micromamba create --yes --quiet --prefix "$PWD/.tools/rabbitmq" \
        --override-channels --channel conda-forge 'rabbitmq-server=4.2' &&
        link_server ../rabbitmq/lib/rabbitmq/sbin/rabbitmq-server
}

# Not the one in /usr/sbin, which insists on the system's own user and folders.
with_apt() {
    if [ "$(id -u)" -eq 0 ]; then sudo=; else sudo=sudo; fi
    $sudo apt-get update -qq &&
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes rabbitmq-server &&
        link_server /usr/lib/rabbitmq/bin/rabbitmq-server
}

with_brew() {
    brew install rabbitmq && link_server "$(brew --prefix rabbitmq)/sbin/rabbitmq-server"
}

have_server && exit

for installer in micromamba apt brew; do
    command -v $installer >/dev/null || continue
    echo "The heavy tests need RabbitMQ, and PATH has none. Installing it with $installer."
    "with_$installer" && have_server && exit
done

echo "RabbitMQ could not be installed. Put rabbitmq-server on PATH." >&2
[ -z "${CI:-}" ] || exit 1
echo "Until then, the tests that need it are skipped." >&2
