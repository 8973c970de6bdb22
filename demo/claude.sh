#!/usr/bin/env bash
# Plays Claude Code: calls the real hook and the real shell prefix as it does, on a real little
# project. Its words are scripted. The settings that it installs are in the scratch folder, and not yours.
set -uo pipefail
scratch=$1
export CLAUDE_CONFIG_DIR=$scratch/claude CLAUDE_CODE_SESSION_ID=$2 CLAUDE_PID=$$ SHELL=$BASH
unset CLAUDE_CODE_SHELL_PREFIX
porthole hooks install
cp -r demo/shop "$scratch/shop" && cd "$scratch/shop" && git init --quiet --initial-branch fix/coupons
transcript=$scratch/transcript.jsonl

# No text below holds a double quote, so each can stand in JSON as it is.

# tell EVENT FIELDS
tell() {
  porthole hook --agent claude <<JSON
{"hook_event_name": "$1", "session_id": "$CLAUDE_CODE_SESSION_ID", "cwd": "$PWD", "transcript_path": "$transcript", $2}
JSON
}

# write BLOCK: a part of the model's message, as the transcript has it.
write() {
  echo "{\"type\": \"assistant\", \"message\": {\"content\": [$1]}}" >>"$transcript"
}

say() {
  sleep 1
  write "{\"type\": \"text\", \"text\": \"$1\"}"
  sleep 1
}

answer() {
  say "$1"
  tell Stop "\"last_assistant_message\": \"$1\""
}

# call TOOL INPUT
call() {
  calls=$((calls + 1))
  write "{\"type\": \"tool_use\", \"id\": \"call-$calls\", \"name\": \"$1\"}"
  fields="\"tool_name\": \"$1\", \"tool_use_id\": \"call-$calls\", \"tool_input\": {$2}"
  tell PreToolUse "$fields"
}

use() {
  call "$@"
  tell PostToolUse "$fields"
}

# run DESCRIPTION COMMAND
run() {
  call Bash "\"description\": \"$1\", \"command\": \"$2\""
  "$CLAUDE_CONFIG_DIR/porthole-prefix/settings.sh" "eval '$2' < /dev/null && pwd -P >| /dev/null" \
    >"$scratch/$calls.output" 2>&1 &
  if wait $!; then
    tell PostToolUse "$fields"
  else
    tell PostToolUseFailure "$fields, \"error\": \"Exit code $?\""
  fi
}

# edit FILE OLD NEW
edit() {
  local text
  text=$(<"$1")
  printf '%s\n' "${text/"$(printf %b "$2")"/"$(printf %b "$3")"}" >"$1"
  use Edit "\"file_path\": \"$PWD/$1\", \"old_string\": \"$2\", \"new_string\": \"$3\""
}

# plan DONE: how many of its items are.
plan() {
  local items=() text status
  for text in "Reproduce the wrong total" "Take the coupon off before tax" "Run the tests again"; do
    status=pending
    ((${#items[@]} == $1)) && status=in_progress
    ((${#items[@]} < $1)) && status=completed
    items+=("{\"content\": \"$text\", \"status\": \"$status\"}")
  done
  use TodoWrite "\"todos\": [$(IFS=,; echo "${items[*]}")]"
}

calls=0
trap 'tell SessionEnd "\"reason\": \"logout\""' EXIT
trap 'kill $(jobs -p); exit' INT TERM

tell UserPromptSubmit '"prompt": "Where are coupons applied?"'
use Grep '"pattern": "coupon"'
answer 'In `total()`, after tax.'

tell UserPromptSubmit '"prompt": "Customers are overcharged when they use a coupon. Reproduce it with the tests and fix it. Do NOT change the signature of total()."'
say 'I will reproduce this first, and then look at `total()`.'
plan 0
use Read "\"file_path\": \"$PWD/cart.rs\""
use Grep '"pattern": "total"'
run "Run the tests" "rustc --test cart.rs && ./cart --color always"
say 'One failure. The coupon comes off **after** tax, so customers pay tax on money that they never spent.'
plan 1
edit cart.rs '    let subtotal: u32 = prices.iter().sum();\n    with_tax(subtotal).saturating_sub(coupon)\n}' \
  '    let subtotal: u32 = prices.iter().sum();\n    with_tax(subtotal.saturating_sub(coupon))\n}'
plan 2
run "Run the tests" "rustc --test cart.rs && ./cart --color always"
plan 3
answer 'Fixed: `total()` now takes the coupon off before tax, and its signature is as it was.\n\n| Cart | Coupon | Before | Now |\n|---|--:|--:|--:|\n| 100.00 | 10.00 | 110.00 | 108.00 |\n| 100.00 | none | 120.00 | 120.00 |\n\nShall I ship it?'
sleep 20

tell UserPromptSubmit '"prompt": "Yes, ship it."'
say 'I will push the branch.'
call Bash '"description": "Push the fix", "command": "git commit -am Coupons && git push --set-upstream origin fix/coupons"'
tell PermissionRequest "$fields"
# Nobody answers, so the session stays at the top of the board.
while sleep 1; do :; done
