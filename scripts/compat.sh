# Tries the released commit against today's work. docs/compatibility.md says what and why.

RELEASE=${COMPAT_RELEASE:-4568cad}
COMPAT=$PWD/target/compat
# The release's source, and what is built from it. Delete the folder to build them again.
RELEASED=$COMPAT/$RELEASE

check_out_release() {
  [ ! -d "$RELEASED/source" ] || return 0
  git cat-file -e "$RELEASE^{commit}" 2>/dev/null ||
    fail "the released commit $RELEASE is not in this clone; if it is shallow, run: git fetch --unshallow"
  rm -rf "$RELEASED/partial"
  mkdir -p "$RELEASED/partial"
  git archive "$RELEASE" | tar -x -C "$RELEASED/partial"
  # Cargo would add these flags to today's, from the folder above, and so share no dependency.
  rm -r "$RELEASED/partial/.cargo"
  mv "$RELEASED/partial" "$RELEASED/source"
}

# lend_dependencies TARGET: a copy of what today's build has compiled, less Porthole's own crates.
# One folder cannot serve both checkouts, because Cargo would take one's crates for the other's.
lend_dependencies() {
  local profile part
  for profile in debug wasm "$WASM/wasm"; do
    mkdir -p "$1/$profile"
    for part in .fingerprint build deps; do
      [ ! -d "target/$profile/$part" ] || cp -Rp "target/$profile/$part" "$1/$profile"
    done
    rm -rf "$1/$profile"/.fingerprint/porthole*
  done
}

build_released() {
  export PORTHOLE_RELEASED=$RELEASED
  [ ! -x "$RELEASED/porthole" ] || return 0
  say "Building $RELEASE, once"
  local target=$RELEASED/source/target
  [ -d "$target" ] || lend_dependencies "$target"
  (
    cd "$RELEASED/source"
    export CARGO_TARGET_DIR=$target PORTHOLE_ASSETS=$target/site
    cargo run --locked --quiet --package porthole-site
    cargo run --locked --quiet --package porthole-site package
    cargo build --locked --workspace --exclude porthole-ui --exclude porthole-client --bins --examples
  )
  npm pack --silent --pack-destination "$RELEASED" "$target/npm" >/dev/null
  mv "$target/debug/porthole" "$RELEASED/porthole"
  rm -rf "$target"
}

# cargo_for PLATFORM FOLDER COMMAND...: Cargo in a workspace that programs.js has written.
cargo_for() {
  local for_wasm=()
  [ "$1" = native ] || for_wasm=(--target "$WASM")
  (cd "$2" && cargo "${@:3}" ${for_wasm[@]+"${for_wasm[@]}"})
}

# list_public_paths PLATFORM: Rust that names all that is public in the release's libraries.
list_public_paths() {
  local paths=$RELEASED/paths-$1 folder=$COMPAT/documented-$1 docs=$CARGO_TARGET_DIR/doc libraries
  [ ! "$paths" -nt tests/compat/rust/paths.js ] || return 0
  [ "$1" = native ] || docs=$CARGO_TARGET_DIR/$WASM/doc
  say "Listing the public paths of $RELEASE: $1"
  libraries=$(node tests/compat/rust/programs.js "$1" "$RELEASED/source" "$RELEASED/source" "$folder")
  RUSTDOC=$PWD/tests/compat/rust/rustdoc-json cargo_for "$1" "$folder" doc --no-deps $(printf -- '--package %s ' $libraries)
  rm -rf "$paths" "$paths.partial"
  node tests/compat/rust/paths.js "$docs" "$paths.partial" $libraries
  mv "$paths.partial" "$paths"
}

compat_crates() {
  local platform folder
  for platform in native wasm; do
    list_public_paths $platform
    say "Compiling the programs of $RELEASE against today's crates: $platform"
    folder=$COMPAT/programs-$platform
    node tests/compat/rust/programs.js $platform "$RELEASED/source" "$PWD" "$folder" "$RELEASED/paths-$platform" >/dev/null
    cargo_for $platform "$folder" check --workspace --lib --bins --tests --examples --keep-going
  done
}

compat_peers() {
  need_chromium
  need_nats
  build_debug "${NATIVE_CRATES[@]}" --bins --examples
  pack "$PWD/target/test-dist"
  build_released
  node --test --test-concurrency=1 --test-reporter=spec tests/compat/*.test.js
}

# The recorder has a host name, a network and a clock of its own, so nothing of this machine is kept.
record_release() {
  need_chromium
  need_nats
  need_node_modules
  have faketime && have ip || system_install "faketime and ip" faketime iproute2
  build_released
  unshare --map-root-user --uts --net sh -c 'hostname kiln && ip link set lo up && exec "$@"' sh \
    node tests/compat/record.js "$RELEASED/porthole" "tests/fixtures/released/$RELEASE"
}

run_compat() {
  [ $# -gt 0 ] || set -- crates peers
  local part
  for part in "$@"; do
    case $part in crates | peers | record) ;; *) fail "compat takes crates, peers or record, not $part" ;; esac
  done
  check_out_release
  need_node_modules
  build_page
  for part in "$@"; do
    if [ "$part" = record ]; then record_release; else "compat_$part"; fi
  done
  say "Done: $*"
}
