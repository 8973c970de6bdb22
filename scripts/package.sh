# Makes what Porthole is installed from, and tries it outside the checkout.

# pack FOLDER: the archive of $PORTHOLE_BIN and the npm tarball.
pack() {
  need_node_modules
  export PORTHOLE_DIST=$1
  local name shell
  name=porthole-$("$PORTHOLE_BIN" --version | cut -d' ' -f2)-$(rustc --print host-tuple)
  rm -rf "$1"
  mkdir -p "$1/$name/completions"
  cp "$PORTHOLE_BIN" README*.md "$1/$name"
  cp -R docs "$1/$name"
  for shell in bash:porthole.bash zsh:_porthole fish:porthole.fish; do
    "$PORTHOLE_BIN" completions "${shell%:*}" >"$1/$name/completions/${shell#*:}"
  done
  tar -czf "$1/$name.tar.gz" -C "$1" "$name"
  rm -r "${1:?}/$name"
  cargo run --locked --quiet --package porthole-site package
  npm pack --silent --pack-destination "$1" ./target/npm >/dev/null
}

# Installs the last commit as a user would, and tries that binary, the archive's and Trunk's page.
verify_installs() {
  need_chromium
  local repository=$PWD
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  say "Installing from git"
  (cd "$scratch" && env -u PORTHOLE_ASSETS -u CARGO_TARGET_DIR \
    cargo install --git "file://$repository" porthole --locked --root "$scratch")
  PORTHOLE_INSTALLED=$scratch/bin/porthole node --test --test-reporter=spec tests/e2e/install.test.js
  say "Building the page for a static host"
  need_nginx
  need_trunk
  need_wasm_bindgen
  TRUNK_BUILD_RELEASE=true node --test --test-reporter=spec tests/e2e/trunk.test.js
}

make_package() {
  case $* in "" | --verify) ;; *) fail "package takes only --verify" ;; esac
  build_release
  pack "$PWD/target/dist"
  [ $# -eq 0 ] || verify_installs
  ls "$PORTHOLE_DIST"/*
}
