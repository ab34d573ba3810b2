#!/bin/sh
# Installs a Valkey server for the heavy tests, unless there is one.
set -eu
. scripts/servers.sh

have_server() { command -v valkey-server >/dev/null; }

with_micromamba() { from_conda valkey valkey-server && link_program ../valkey/bin/valkey-server; }
with_apt() { from_apt valkey-server; }
with_brew() { brew install valkey; }

ensure Valkey valkey-server || skip_outside_ci
