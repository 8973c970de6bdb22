#!%INTERPRETER%
# Written by `porthole hooks install`. Claude Code runs every shell command through this file.
# It shows Porthole where a command's output goes, and then becomes that command.
#%NOTE%
%RESTORE%
case $#:${1-} in
1:*'eval '*' && pwd -P >| '*)
  %TAP%
  %CHAIN%
  exec "${SHELL:-/bin/sh}" -c "$1"
  ;;
1:*)
  %CHAIN%
  # Only a command of the agent's writes to a file. A hook is meant for sh, and anything else,
  # such as an MCP server, must keep the variables whose names dash would drop.
  [ -f /dev/stdout ] && exec "${SHELL:-/bin/sh}" -c "$1"
  [ -n "${CLAUDE_PID-}" ] && [ -n "${CLAUDE_PROJECT_DIR-}" ] && exec /bin/sh -c "$1"
  exec %INTERPRETER% -c "$1"
  ;;
esac
%CHAIN%
exec "$@"
