#!/usr/bin/env bash
# Plays an agent that is given three messages. Its rows are real ones, and so are its commands.
set -uo pipefail
room=demo-chat

begin() {
  task=demo-$$-$1
  porthole event append queued --room $room --task-id "$task" --event "$task" --from noor --text "$2"
}

say() {
  porthole event append "$2" --kind "$1" --room $room --task-id "$task" "${@:3}"
  sleep 1
}

step() {
  local call=$task-$((++calls))
  say working "$1" --call-id "$call" --session $room
  porthole run --pty --session $room --call-id "$call" -- "${@:2}" </dev/null &
  # A signal cuts a wait short, and would sit out a command in the foreground.
  wait $!
}

finish() {
  porthole event done "$1" --room $room --task-id "$task" "${@:2}"
}

calls=0
task=
trap '[ -z "$task" ] || finish interrupted' EXIT
trap 'kill $(jobs -p); exit' INT TERM

begin 1 "What changed lately?"
finish consolidated --into "demo-$$-2"
begin 2 "…and does demo/broken.rs compile yet?"
say processing "Your agent is working on a task from Noor"
step "List the latest commits" git --no-pager log --oneline --color -n 12
step "Compile broken.rs" rustc --out-dir "$1" demo/broken.rs
say thinking "It does not compile yet."
finish replied
begin 3 "Check the sources before the release"
say processing "Your agent is working on a task from Noor"
step "Checksum every source file" demo/checksums.sh
finish replied
task=
