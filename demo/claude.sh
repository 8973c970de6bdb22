#!/usr/bin/env bash
# Plays Claude Code: calls the real hook and the real shell prefix as it does, on real commands.
# The settings that it installs are in the scratch folder, and not yours.
set -uo pipefail
scratch=$1
export CLAUDE_CONFIG_DIR=$scratch/claude CLAUDE_CODE_SESSION_ID=demo-claude-$$ CLAUDE_PID=$$ SHELL=$BASH
unset CLAUDE_CODE_SHELL_PREFIX
porthole hooks install

# tell EVENT FIELDS
tell() {
  porthole hook --prompts <<JSON
{"hook_event_name": "$1", "session_id": "$CLAUDE_CODE_SESSION_ID", "cwd": "$PWD", $2}
JSON
}

# call DESCRIPTION COMMAND, neither of which holds a quote.
call() {
  calls=$((calls + 1))
  fields="\"tool_name\": \"Bash\", \"tool_use_id\": \"call-$$-$calls\","
  fields+="\"tool_input\": {\"description\": \"$1\", \"command\": \"$2\"}"
  tell PreToolUse "$fields"
}

step() {
  call "$@"
  "$CLAUDE_CONFIG_DIR/porthole-prefix/settings.sh" "eval '$2' < /dev/null && pwd -P >| /dev/null" \
    >"$scratch/$calls.output" 2>&1 &
  if wait $!; then
    tell PostToolUse "$fields"
  else
    tell PostToolUseFailure "$fields, \"error\": \"Exit code $?\""
  fi
  sleep 1
}

calls=0
trap 'tell SessionEnd "\"reason\": \"logout\""' EXIT
trap 'kill $(jobs -p); exit' INT TERM

tell UserPromptSubmit '"prompt": "Get the release ready"'
step "Size up each crate" 'for crate in crates/*; do echo $crate $(cat $crate/src/*.rs | wc -l); sleep 1; done'
step "Compile broken.rs" "rustc --color always --out-dir $scratch demo/broken.rs"
call "Publish the packages" "cargo publish"
tell PermissionRequest "$fields"
# Nobody answers, so the session stays at the top of the board.
while sleep 1; do :; done
