//! Compiles to wasm, with the JavaScript that loads it.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

use crate::files::{Files, fingerprint, read, read_all};

const TARGET: &str = "wasm32-unknown-unknown";
/// What an outer Cargo passes to a build script. It is meant for the native build.
const INHERITED: &[&str] = &[
    "CARGO_ENCODED_RUSTFLAGS",
    "RUSTFLAGS",
    "RUSTC_WORKSPACE_WRAPPER",
    "CARGO_BUILD_TARGET",
    "CARGO_BUILD_BUILD_DIR",
];
const WASM_OPT_FLAGS: &[&str] = &[
    "-Oz",
    // Copies of one generic function then lie together, and compress better.
    "--reorder-functions-by-name",
    // So does code that is left in the shape that it shares with other code.
    "--one-caller-inline-max-function-size=30",
    "--skip-pass=merge-similar-functions",
    "--strip-debug",
    "--enable-bulk-memory",
    "--enable-nontrapping-float-to-int",
    "--enable-simd",
    "--enable-reference-types",
];

/// Modules that Cargo has just compiled.
pub struct Wasm<'a> {
    root: &'a Path,
    target: &'a Path,
    optimised: bool,
}

impl<'a> Wasm<'a> {
    /// Compiles what these arguments to Cargo choose, with `target` as its folder.
    pub fn compile(root: &'a Path, target: &'a Path, what: &str, optimised: bool) -> Result<Self> {
        let profile = ["--profile", if optimised { "wasm" } else { "dev" }];
        compile(root, target, &what.split(' ').chain(profile).collect::<Vec<_>>())?;
        Ok(Self { root, target, optimised })
    }

    /// `NAME.js` and `NAME_bg.wasm`, for the module at `path` in Cargo's output.
    pub fn bound(&self, path: &str) -> Result<Files> {
        let built = self.target.join(TARGET).join(if self.optimised { "wasm" } else { "debug" });
        let (module, name) =
            (built.join(format!("{path}.wasm")), path.rsplit('/').next().unwrap_or(path));
        // Binding and shrinking take seconds, so the result is kept, with what it was made from.
        let (folder, stamp) = (built.join("bound").join(name), module.with_extension("bound"));
        let source = fingerprint(&(read(&module)?, WASM_OPT_FLAGS));
        if !fs::read_to_string(&stamp).is_ok_and(|old| old == source) {
            let shrinks = self.optimised && wasm_opt(self.root).arg("--version").output().is_ok();
            let mut bindgen = Bindgen::new();
            bindgen.input_path(&module).web(true)?.omit_default_module_path(false);
            bindgen
                .remove_name_section(!shrinks)
                .remove_producers_section(true)
                .generate(&folder)?;
            if shrinks {
                shrink(self.root, &folder.join(format!("{name}_bg.wasm")))?;
            }
            fs::write(stamp, source)?;
        }
        read_all(&folder)
    }
}

/// A tool from the toolchain that `./x` installed, if it had to; else the one in use.
fn tool(root: &Path, name: &str) -> OsString {
    let installed = root.join(".cache/rust/bin").join(name);
    let in_use = || env::var_os(name.to_uppercase()).unwrap_or(name.into());
    if installed.exists() { installed.into() } else { in_use() }
}

fn compile(root: &Path, target: &Path, what: &[&str]) -> Result<()> {
    let rustc = tool(root, "rustc");
    let asked =
        Command::new(&rustc).args(["--print", "target-libdir", "--target", TARGET]).output();
    let libraries = String::from_utf8(asked.context("cannot run rustc")?.stdout)?;
    ensure!(
        Path::new(libraries.trim()).is_dir(),
        "Rust's {TARGET} target is missing; get it with `rustup target add {TARGET}`, or build with ./x"
    );
    let mut cargo = Command::new(tool(root, "cargo"));
    cargo.current_dir(root).env("RUSTC", rustc);
    cargo
        .args(["build", "--locked"])
        .args(what)
        .args(["--target", TARGET, "--target-dir"])
        .arg(target);
    for name in INHERITED {
        cargo.env_remove(name);
    }
    ensure!(cargo.status().context("cannot run cargo")?.success(), "the wasm build failed");
    Ok(())
}

/// With Binaryen installed the module gets smaller. Without it, it works the same.
fn wasm_opt(root: &Path) -> Command {
    Command::new(tool(root, "wasm-opt"))
}

fn shrink(root: &Path, module: &Path) -> Result<()> {
    let status = wasm_opt(root).args(WASM_OPT_FLAGS).arg(module).arg("-o").arg(module).status()?;
    ensure!(status.success(), "wasm-opt failed; Binaryen 121 or later is needed");
    Ok(())
}
