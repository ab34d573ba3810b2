#!/bin/sh
# Installs curl and jq, which the manual's HTTP examples use, unless they are there.
set -eu
. scripts/servers.sh

have_server() { curl --version >/dev/null 2>&1 && jq --version >/dev/null 2>&1; }

with_apt() { from_apt curl && from_apt jq; }

with_brew() { brew install curl jq; }

ensure "curl with jq" "curl and jq" "apt brew" || skip_outside_ci
