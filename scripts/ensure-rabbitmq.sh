#!/bin/sh
# Installs a RabbitMQ server for the heavy tests, unless there is one.
set -eu
. scripts/servers.sh

have_server() { command -v rabbitmq-server >/dev/null; }

# The tests find conda-forge's Erlang from the link's target.
with_micromamba() {
    from_conda rabbitmq 'rabbitmq-server=4.2' &&
        link_program ../rabbitmq/lib/rabbitmq/sbin/rabbitmq-server
}

# Not the one in /usr/sbin, which insists on the system's own user and folders.
with_apt() { from_apt rabbitmq-server && link_program /usr/lib/rabbitmq/bin/rabbitmq-server; }

with_brew() {
    brew install rabbitmq && link_program "$(brew --prefix rabbitmq)/sbin/rabbitmq-server"
}

ensure RabbitMQ rabbitmq-server || skip_outside_ci
