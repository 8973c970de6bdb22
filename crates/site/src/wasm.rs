//! Compiles the app to wasm, with the JavaScript that loads it.

use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

use crate::{fingerprint, read, write_if_changed};

const TARGET: &str = "wasm32-unknown-unknown";
const START: &str = "import start from \"./app.js\";\nstart();\n";
/// What an outer Cargo passes to a build script. It is meant for the native build.
const INHERITED: &[&str] = &[
    "CARGO_ENCODED_RUSTFLAGS",
    "RUSTFLAGS",
    "RUSTC_WORKSPACE_WRAPPER",
    "CARGO_BUILD_TARGET",
    "CARGO_BUILD_BUILD_DIR",
];
const WASM_OPT_FLAGS: &[&str] = &[
    "-O2",
    "--enable-bulk-memory",
    "--enable-nontrapping-float-to-int",
    "--enable-simd",
    "--enable-reference-types",
];

/// Builds into a folder under `assets` that is named by its content, and gives that name.
pub fn build(root: &Path, target: &Path, assets: &Path) -> Result<String> {
    compile(root, target, &["--package", "porthole-ui", "--bin", "app", "--profile", "wasm"])?;
    let module = target.join(TARGET).join("wasm/app.wasm");
    let name = fingerprint(&read(&module)?);
    let folder = assets.join(&name);
    // Written last, so it stands for the whole folder.
    let start = folder.join("start.js");
    if !start.exists() {
        bind(&module, &folder)?;
        shrink(root, &folder.join("app_bg.wasm"))?;
        write_if_changed(&start, START.as_bytes())?;
    }
    Ok(name)
}

/// Builds a TerminalBlock with no server into `harness` under `target`. For benchmarks it is
/// `optimised` as the page is; tests do without, which spares them a minute.
pub fn build_harness(root: &Path, target: &Path, optimised: bool) -> Result<()> {
    let (profile, built) = if optimised { ("wasm", "wasm") } else { ("dev", "debug") };
    let what = ["--package", "porthole-ui", "--example", "harness", "--profile", profile];
    compile(root, target, &what)?;
    let folder = target.join("harness");
    bind(&target.join(TARGET).join(built).join("examples/harness.wasm"), &folder)?;
    if optimised { shrink(root, &folder.join("harness_bg.wasm")) } else { Ok(()) }
}

fn bind(module: &Path, folder: &Path) -> Result<()> {
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).web(true)?.omit_default_module_path(false);
    bindgen.remove_name_section(true).remove_producers_section(true).generate(folder)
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
    cargo.arg("build").args(what).args(["--target", TARGET, "--target-dir"]).arg(target);
    for name in INHERITED {
        cargo.env_remove(name);
    }
    ensure!(cargo.status().context("cannot run cargo")?.success(), "the wasm build failed");
    Ok(())
}

/// With Binaryen installed the module gets smaller. Without it, it works the same.
fn shrink(root: &Path, module: &Path) -> Result<()> {
    let mut wasm_opt = Command::new(tool(root, "wasm-opt"));
    match wasm_opt.args(WASM_OPT_FLAGS).arg(module).arg("-o").arg(module).status() {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        status => ensure!(status?.success(), "wasm-opt failed; Binaryen 121 or later is needed"),
    }
    Ok(())
}
