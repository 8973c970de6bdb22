#!/usr/bin/env bash
# Builds, tests and shows Porthole. Missing tools are installed into .cache/.
set -euo pipefail
cd "$(dirname "$0")"
source scripts/tools.sh
source scripts/package.sh
source scripts/compat.sh

WASM=wasm32-unknown-unknown
MACOS=aarch64-apple-darwin
WASM_CRATES=(-p porthole-core -p porthole-term -p porthole-client -p porthole-ui -p porthole-node)
NATIVE_CRATES=(--workspace --exclude porthole-ui --exclude porthole-client)
export CARGO_TARGET_DIR=$PWD/target

usage() {
  cat <<'TEXT'
Usage: ./x COMMAND

  demo             build, start a server, and run real commands in it
  install [FOLDER] build porthole, and put it on your PATH
  build            build target/release/porthole, with the page inside
  test [PART]...   run every check, or some: lint, native, wasm, e2e, cluster;
                   and only when named, agents: every case of the real agents
  serve            serve the page with Trunk, reloading as you edit
  bench [NAME]...  run the benchmarks in bench/, or some of them
  package          make the release archive and the npm tarball in target/dist;
                   with --verify, also install from git and try both binaries
  compat [PART]... try the released commit against today's: crates, peers
  faults           kill, freeze and cut off the server, and end jobs meanwhile, for 200 rounds
  fuzz [TARGET]... fuzz each decoder, or some, for ten minutes (FUZZ_SECONDS)
TEXT
}

# The page is built once, and every profile of the binary embeds the same one.
build_page() {
  need_rust
  say "Building the page"
  cargo run --locked --quiet --package porthole-site
  export PORTHOLE_ASSETS=$PWD/target/site
}

build_release() {
  build_page
  say "Building porthole"
  cargo build --locked --release
  export PORTHOLE_BIN=$PWD/target/release/porthole
}

build_debug() {
  cargo build --locked "$@"
  export PORTHOLE_BIN=$PWD/target/debug/porthole
}

# Not optimised, which takes a fraction of the time. Cargo's bar shows how far each step is.
build_demo() {
  need_rust
  say "Step 1 of 3: building the page. The first time, this step and the next take some minutes each"
  cargo run --locked --profile demo --package porthole-site --no-default-features demo
  say "Step 2 of 3: building porthole"
  PORTHOLE_ASSETS=$PWD/target/demo-site cargo build --locked --profile demo --package porthole --no-default-features
  export PORTHOLE_BIN=$PWD/target/demo/porthole
  say "Step 3 of 3: starting the demo"
}

install_binary() {
  local folder=${1:-} usual
  for usual in "$HOME/.local/bin" "$HOME/bin" "$HOME/.cargo/bin"; do
    [[ -n $folder || :$PATH: != *:$usual:* ]] || folder=$usual
  done
  folder=${folder:-$HOME/.local/bin}
  build_release
  mkdir -p "$folder"
  # In one step, since an agent's hook may start it at any moment.
  install -m 755 "$PORTHOLE_BIN" "$folder/.porthole.new"
  mv -f "$folder/.porthole.new" "$folder/porthole"
  say "Installed $folder/porthole"
  [[ :$PATH: == *:$folder:* ]] || echo "That folder is not on your PATH. Add this to your shell's profile: export PATH=\"$folder:\$PATH\""
  echo "Next, run: porthole setup"
}

# Types only: nothing is linked or run, so the C parts need no real compiler.
check_macos() {
  need_target $MACOS
  CC_aarch64_apple_darwin=$PWD/scripts/no-compiler.sh AR_aarch64_apple_darwin=$PWD/scripts/no-compiler.sh \
    cargo check --locked "${NATIVE_CRATES[@]}" --target $MACOS
}

test_lint() {
  need_lints
  need_node_modules
  cargo fmt --all --check
  cargo clippy --locked --workspace --all-targets -- -D warnings
  cargo clippy --locked "${WASM_CRATES[@]}" --all-targets --target $WASM -- -D warnings
  check_macos
  npx eslint --max-warnings 0 .
  npx tsc
}

test_native() {
  need_program pwsh powershell
  need_asciinema
  need_systemd_analyze
  cargo test --locked "${NATIVE_CRATES[@]}"
}

test_wasm() {
  need_chromium
  need_wasm_bindgen
  export WASM_BINDGEN_TEST_WEBDRIVER_JSON=$PWD/webdriver.json WASM_BINDGEN_TEST_TIMEOUT=300
  need_firefox
  for driver in CHROMEDRIVER="$(command -v chromedriver)" GECKODRIVER="$(command -v geckodriver)"; do
    env -u CHROMEDRIVER -u GECKODRIVER "$driver" \
      cargo test --locked -p porthole-core -p porthole-client -p porthole-ui --tests --target $WASM
  done
}

test_e2e() {
  need_claude_code
  need_other_agents
  need_chromium
  need_firefox
  need_webkit
  need_node_modules
  # Chosen as for the native tests, which have built all of it already.
  build_debug "${NATIVE_CRATES[@]}" --bins --examples
  cargo run --locked --quiet --package porthole-site harness
  pack "$PWD/target/test-dist"
  need_nginx
  need_sshd
  need_nats
  need_trunk
  need_wasm_bindgen
  node --test --test-concurrency=1 --test-reporter=spec tests/e2e/*.test.js
}

# The end-to-end part runs one case for each of Codex, Gemini CLI and OpenCode. This runs them all.
test_agents() {
  need_claude_code
  need_other_agents
  need_chromium
  need_node_modules
  build_debug "${NATIVE_CRATES[@]}" --bins --examples
  ALL_AGENT_CASES=1 node --test --test-concurrency=1 --test-reporter=spec tests/e2e/{agent-host,recordings}.test.js
}

# The tests of a single server again, with NATS as its store. Only those of history's files cannot be.
test_cluster() {
  need_program pwsh powershell
  need_asciinema
  need_nats
  need_chromium
  need_node_modules
  export PORTHOLE_TEST_NATS=1
  local suites=(access commands events history http journal operation producers sockets)
  cargo test --locked "${NATIVE_CRATES[@]}" "${suites[@]/#/--test=}" -- --skip disk::
  build_debug "${NATIVE_CRATES[@]}" --bins --examples
  node --test --test-concurrency=1 --test-reporter=spec tests/e2e/{watch,history,events,agents,turns,session,glances}.test.js
  unset PORTHOLE_TEST_NATS
}

run_tests() {
  [ $# -gt 0 ] || set -- lint native wasm e2e cluster
  for part in "$@"; do
    declare -F "test_$part" >/dev/null || fail "there is no part of the tests called $part"
  done
  build_page
  for part in "$@"; do
    say "Tests: $part"
    "test_$part"
  done
  say "All passed"
}

run_benchmarks() {
  [ $# -gt 0 ] || set -- $(basename -s .bench.js bench/*.bench.js)
  for name in "$@"; do
    [ -f "bench/$name.bench.js" ] || fail "there is no bench/$name.bench.js"
  done
  build_release
  need_chromium
  need_node_modules
  need_program ttyd ttyd
  need_program rg ripgrep
  need_program zstd zstd
  need_nats
  if [[ " $* " == *" terminal "* ]]; then
    cargo run --locked --quiet --package porthole-site optimised-harness
  fi
  for name in "$@"; do
    say "Benchmark: $name"
    node "bench/$name.bench.js"
  done
}

run_faults() {
  build_page
  build_debug
  need_chromium
  need_node_modules
  need_nats
  FAULT_ROUNDS=${FAULT_ROUNDS:-200} node --test --test-reporter=spec --test-concurrency=1 tests/e2e/faults*.test.js
}

# These flags give libFuzzer its coverage on stable Rust. With --target, build scripts go without.
run_fuzzers() {
  local seeds=crates/fuzz/seeds host flags="-Cpasses=sancov-module" option
  [ $# -gt 0 ] || set -- $(ls $seeds)
  for name in "$@"; do
    [ -d "$seeds/$name" ] || fail "there is no fuzz target called $name"
  done
  need_rust
  have c++ || system_install "a C++ compiler" g++
  for option in level=4 inline-8bit-counters pc-table trace-compares; do
    flags+=" -Cllvm-args=-sanitizer-coverage-$option"
  done
  host=$(rustc --print host-tuple)
  RUSTFLAGS="$flags --cfg fuzzing" \
    cargo build --locked --package porthole-fuzz --features engine --profile fuzz --target "$host"
  for name in "$@"; do
    say "Fuzzing: $name"
    mkdir -p "target/fuzz-corpus/$name"
    FUZZ_TARGET=$name "target/$host/fuzz/porthole-fuzz" -max_total_time="${FUZZ_SECONDS:-600}" \
      -timeout=60 -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$seeds/$name/" \
      "target/fuzz-corpus/$name" "$seeds/$name"
  done
}

serve_for_development() {
  build_page
  build_debug
  need_trunk
  need_wasm_bindgen
  scripts/serve.sh
}

command=${1:-help}
[ $# -eq 0 ] || shift
case $command in
  demo) build_demo; exec demo/run.sh "$@" ;;
  install) install_binary "$@" ;;
  build) build_release; echo "$PORTHOLE_BIN" ;;
  test) run_tests "$@" ;;
  serve) serve_for_development ;;
  package) make_package "$@" ;;
  bench) run_benchmarks "$@" ;;
  compat) run_compat "$@" ;;
  faults) run_faults ;;
  fuzz) run_fuzzers "$@" ;;
  help | -h | --help) usage ;;
  *) usage >&2; exit 2 ;;
esac
