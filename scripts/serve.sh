#!/usr/bin/env bash
# The rest of `./x serve`: Trunk's page, and $PORTHOLE_BIN as its server. That has a workspace and a
# port of its own, so a server of yours is left alone.
set -euo pipefail
port=${TRUNK_SERVE_PORT:-8080}
page=http://127.0.0.1:$port
export PORTHOLE_WORKSPACE=$PWD/target/development-$port

link=$("$PORTHOLE_BIN" serve --detach --listen 127.0.0.1:0 --allow-origin "$page" | grep -o 'http://[^ ]*')
trap '"$PORTHOLE_BIN" stop' EXIT
echo "Once Trunk has built it, the page is at $page/#server=${link/\/#/\&}"
echo "To watch a command there: porthole run --workspace $PORTHOLE_WORKSPACE -- COMMAND"
trunk serve --offline --port "$port"
