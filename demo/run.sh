#!/usr/bin/env bash
# `./x demo`: a server, and real commands to watch in it. Arguments go to `porthole serve`.
set -euo pipefail
cd "$(dirname "$0")/.."
binaries=$(dirname "$PORTHOLE_BIN")
export PATH=$binaries:$PATH
unset PORTHOLE_URL PORTHOLE_TOKEN PORTHOLE_SESSION
scratch=$(mktemp -d)
started=()
trap 'kill ${started[@]+"${started[@]}"} 2>/dev/null; wait; rm -rf "$scratch"' EXIT
trap 'exit 0' INT TERM

# A workspace and a port of its own, so that nothing made up reaches the user's.
export PORTHOLE_WORKSPACE=$scratch/workspace
echo 'listen = "127.0.0.1:0"' >"$scratch/config.toml"
chmod 600 "$scratch/config.toml"
env -u PORTHOLE_NOTIFY porthole serve --config "$scratch/config.toml" "$@" >/dev/null &
started+=($!)
until porthole ls >/dev/null 2>&1; do
  kill -0 $! 2>/dev/null || exit 1
  sleep 0.1
done
link=$(BROWSER=true porthole open)

name_session() {
  curl --silent --output /dev/null --request PATCH "${link%%/#*}/api/sessions/$1" \
    --header @- --data "{\"title\": \"$2\"}" <<<"Authorization: Bearer ${link##*token=}" || true
}

watch() {
  porthole run --pty "$@" >/dev/null 2>&1 </dev/null &
  started+=($!)
}

name_session demo-build "Porthole's own build"
name_session demo-release "Release checks"
watch --session demo-build --kind cargo -- cargo check --package porthole-term --target-dir "$scratch/target"
watch --session demo-build --kind rustc --label "rustc demo/broken.rs" -- rustc --out-dir "$scratch" demo/broken.rs
watch --session demo-release -- demo/checksums.sh
watch --session demo-release -- git --no-pager log --graph --stat --color -n 40
watch --session demo-release -c 'echo "Waiting for an approval that never comes"; sleep 3600'
name_session demo-chat "A chat with an agent"
for play in narrate claude; do
  demo/$play.sh "$scratch" "demo-$play-$$" >/dev/null 2>&1 &
  started+=($!)
done

cat <<TEXT

Porthole is at $link

An agent is at work in ${link%%/#*}/?session=demo-claude-$$#${link##*#}

To watch a command of your own, in another terminal:

  PORTHOLE_WORKSPACE=$PORTHOLE_WORKSPACE $PORTHOLE_BIN run -- ls -l

To use Porthole for real, run ./x install and then porthole setup.

Ctrl-C ends the demo, and deletes all that it has recorded.
TEXT
while sleep 1; do :; done
