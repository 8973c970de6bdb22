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

# The usual workspace, so that `porthole run` in another terminal finds the same server.
if ! porthole status >/dev/null; then
  porthole serve "$@" >/dev/null &
  started+=($!)
  until porthole status >/dev/null; do
    kill -0 $! 2>/dev/null || exit 1
    sleep 0.1
  done
fi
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
watch --session demo-build --kind cargo -- cargo test --package porthole-core --package porthole-term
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

  export PATH="$binaries:\$PATH"
  porthole run -- cargo build

Ctrl-C ends the demo.
TEXT
while sleep 1; do :; done
