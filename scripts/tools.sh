# Finds the tools that ./x needs, and installs the missing ones into .cache/.

CACHE=$PWD/.cache
# conda-forge's Rust, for a machine whose own lacks a standard library that is needed.
CONDA_RUST=(rust=1.96.0 rust-std-{wasm32-unknown-unknown,aarch64-apple-darwin}=1.96.0 binaryen=121)
TRUNK_VERSION=0.21.14
# The newest that is tested, one that does not know all of its events, and one that is a script.
CLAUDE_CODE_PACKAGES=(claude-code-linux-ARCH@2.1.358 claude-code-linux-ARCH@2.1.288 claude-code@2.1.100)
OTHER_AGENTS=(@openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-linux-ARCH@1.19.5 @anthropic-ai/claude-agent-sdk@0.3.358)
export PATH=$CACHE/rust/bin:$CACHE/tools/bin:$PATH

say() { printf '\n==> %s\n' "$*" >&2; }
fail() { printf './x: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

# conda_install FOLDER PACKAGE...
conda_install() {
  say "Installing ${*:2} from conda-forge"
  micromamba create --yes --quiet --prefix "$CACHE/$1" --channel conda-forge "${@:2}" >&2
  hash -r
}

# system_install WHAT DEBIAN-PACKAGE...
system_install() {
  local what=$1 as_root=
  shift
  [ "$(id -u)" = 0 ] || as_root="sudo -n"
  if ! have apt-get || ! $as_root true 2>/dev/null; then
    fail "please install $what (on Debian: sudo apt-get install $*)"
  fi
  say "Installing $*"
  $as_root apt-get update -qq >&2
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

need_rust() {
  have cc || system_install "a C compiler" build-essential
  need_target wasm32-unknown-unknown
}

# need_target TRIPLE: a Rust with that standard library.
need_target() {
  if have rustc && [ -d "$(rustc --print target-libdir --target "$1")" ]; then
    return
  elif have micromamba; then
    conda_install rust "${CONDA_RUST[@]}"
  elif have rustup; then
    rustup target add "$1"
  else
    fail "please install Rust from https://rustup.rs"
  fi
}

need_lints() {
  { cargo clippy --version && cargo fmt --version; } >/dev/null 2>&1 || rustup component add clippy rustfmt
}

# need_program PROGRAM CONDA-PACKAGE. Its folder goes last, so that its libraries' tools hide nothing.
need_program() {
  export PATH=$PATH:$CACHE/$2/bin
  have "$1" && return
  have micromamba || fail "please install $2, so that $1 is on PATH (or install micromamba, and ./x will)"
  conda_install "$2" "$2"
}

need_trunk() {
  if have micromamba; then
    need_program trunk trunk
  else
    have trunk || cargo install trunk --version $TRUNK_VERSION --root "$CACHE/tools"
  fi
}

# The test runner must be the very version of the library.
need_wasm_bindgen() {
  local version
  version=$(grep -A1 '^name = "wasm-bindgen"$' Cargo.lock | sed -n 's/^version = "\(.*\)"/\1/p')
  [ "$(wasm-bindgen --version 2>/dev/null)" = "wasm-bindgen $version" ] && return
  say "Installing wasm-bindgen $version"
  CARGO_TARGET_DIR=$CACHE/tools/target CARGO_PROFILE_DEV_DEBUG=false \
    cargo install wasm-bindgen-cli --quiet --version "$version" --debug --force --root "$CACHE/tools"
  rm -rf "$CACHE/tools/target"
}

# The agent that the hooks are tested with. It runs only in a network namespace, which needs Linux.
need_claude_code() {
  [ "$(uname)" = Linux ] || return 0
  export PATH=$PATH:/usr/sbin
  have zsh && have ip && have bwrap && have socat ||
    system_install "zsh, ip, bwrap and socat" zsh iproute2 bubblewrap socat
  local package folder
  for package in "${CLAUDE_CODE_PACKAGES[@]/ARCH/$(node --print process.arch)}"; do
    folder=$CACHE/claude-code/${package#*@}
    [ -f "$folder/node_modules/.package-lock.json" ] && continue
    say "Installing Claude Code ${package#*@}"
    npm install --prefix "$folder" --no-save --no-audit --no-fund --ignore-scripts "@anthropic-ai/$package" >&2
  done
}

need_other_agents() {
  [ "$(uname)" = Linux ] || return 0
  [ "$(cat "$CACHE/agents/versions" 2>/dev/null)" = "${OTHER_AGENTS[*]}" ] && return
  say "Installing Codex, Gemini CLI, OpenCode and the Claude Agent SDK"
  npm install --prefix "$CACHE/agents" --no-save --no-audit --no-fund --ignore-scripts \
    "${OTHER_AGENTS[@]/ARCH/$(node --print process.arch)}" >&2
  echo "${OTHER_AGENTS[*]}" >"$CACHE/agents/versions"
}

need_chromium() {
  if [ -n "${CHROMIUM:-}" ] || have chromium || have chromium-browser || have google-chrome; then
    have chromedriver && return
  fi
  system_install "Chromium and its chromedriver" chromium chromium-driver
}

need_nats() {
  export PATH=$PATH:/usr/sbin
  have nats-server || system_install nats-server nats-server
}

need_firefox() {
  have firefox || have firefox-esr || system_install Firefox firefox-esr
  need_program geckodriver geckodriver
}

# WebKitGTK has no headless mode, so it gets a screen of its own.
need_webkit() {
  [ "$(uname)" = Linux ] || return 0
  have WebKitWebDriver && have xvfb-run && have xauth ||
    system_install "WebKitGTK's driver and Xvfb" webkit2gtk-driver xvfb xauth
}

need_asciinema() {
  have asciinema || system_install asciinema asciinema
}

need_systemd_analyze() {
  [ "$(uname)" != Linux ] || have systemd-analyze || system_install systemd-analyze systemd
}

need_sshd() {
  export PATH=$PATH:/usr/sbin
  have sshd && have ssh || system_install "OpenSSH's client and server" openssh-client openssh-server
}

need_nginx() {
  export PATH=$PATH:/usr/sbin
  have nginx || system_install nginx nginx-light
}

need_node_modules() {
  have npm || fail "please install Node.js 20 or later"
  [ node_modules/.package-lock.json -nt package-lock.json ] || [ -L node_modules ] ||
    npm ci --no-audit --no-fund --ignore-scripts >&2
}
