#!/bin/sh
# Installs `ip` and `tc`, with which the storm builds its network, unless they are there.
set -eu
. scripts/servers.sh

# Debian keeps `tc` off an ordinary user's PATH.
have_server() { PATH="$PATH:/usr/sbin" command -v tc >/dev/null; }

with_apt() { from_apt iproute2; }

ensure iproute2 tc apt || skip_outside_ci
