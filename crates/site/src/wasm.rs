//! Compiles to wasm, with the JavaScript that loads it.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

use porthole_assets::files::{Files, fingerprint, read, read_all};

const TARGET: &str = "wasm32-unknown-unknown";
/// The modules that have parts which load later.
const SPLIT: [&str; 2] = ["elements", "connect"];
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

/// One of the workspace's profiles.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Profile {
    /// For the demo.
    Quick,
    /// For tests.
    Checked,
    /// For users.
    Optimised,
}

impl Profile {
    /// Its name for Cargo, and that of its folder.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Quick => ("demo", "demo"),
            Self::Checked => ("dev", "debug"),
            Self::Optimised => ("wasm", "wasm"),
        }
    }
}

/// Modules that Cargo has just compiled.
pub struct Wasm<'a> {
    root: &'a Path,
    target: &'a Path,
    profile: Profile,
}

impl<'a> Wasm<'a> {
    /// Compiles what these arguments to Cargo choose, with `target` as its folder.
    pub fn compile(root: &'a Path, target: &'a Path, what: &str, profile: Profile) -> Result<Self> {
        compile(root, target, what, profile)?;
        Ok(Self { root, target, profile })
    }

    /// `NAME.js` and `NAME_bg.wasm`, for the module at `path` in Cargo's output, and the parts that
    /// it loads later, if it has any.
    pub fn bound(&self, path: &str) -> Result<Files> {
        let built = self.target.join(TARGET).join(self.profile.names().1);
        let (module, name) =
            (built.join(format!("{path}.wasm")), path.rsplit('/').next().unwrap_or(path));
        // Binding and shrinking take seconds, so the result is kept, with what it was made from.
        let (folder, stamp) = (built.join("bound").join(name), module.with_extension("bound"));
        let source = fingerprint(&(read(&module)?, WASM_OPT_FLAGS));
        if !fs::read_to_string(&stamp).is_ok_and(|old| old == source) {
            let shrinks = self.profile == Profile::Optimised
                && wasm_opt(self.root).arg("--version").output().is_ok();
            _ = fs::remove_dir_all(&folder);
            let mut bindgen = Bindgen::new();
            let mut modules = vec![folder.join(format!("{name}_bg.wasm"))];
            if SPLIT.contains(&name) {
                let main = module.with_extension("main");
                modules.extend(split(name, &module, &main, &folder)?);
                // The parts import the main module's memory and table.
                bindgen.input_path(main).keep_lld_exports(true);
            } else {
                bindgen.input_path(&module);
            }
            bindgen.out_name(name).web(true)?.omit_default_module_path(false);
            bindgen
                .demangle(shrinks)
                .remove_name_section(!shrinks)
                .remove_producers_section(true)
                .generate(&folder)?;
            if shrinks {
                modules.iter().try_for_each(|module| shrink(self.root, module))?;
            }
            fs::write(stamp, source)?;
        }
        read_all(&folder)
    }
}

/// Writes what is always needed of `module` to `main`, and the other parts into `folder`. Returns those.
#[cfg(feature = "split")]
fn split(name: &str, module: &Path, main: &Path, folder: &Path) -> Result<Vec<PathBuf>> {
    let (whole, script, loader) =
        (read(module)?, format!("./{name}.js"), format!("./{name}_parts.js"));
    let mut options = wasm_split_cli_support::Options::new(&whole);
    (options.output_dir, options.main_out_path) = (folder, main);
    (options.main_module, options.link_name) = (&script, &loader);
    let parts = wasm_split_cli_support::transform(options);
    Ok(parts
        .map_err(|error| anyhow::anyhow!("cannot split {}: {error:#}", module.display()))?
        .split_modules)
}

#[cfg(not(feature = "split"))]
fn split(name: &str, _module: &Path, _main: &Path, _folder: &Path) -> Result<Vec<PathBuf>> {
    anyhow::bail!("{name} needs the feature split")
}

/// Cargo's setting that keeps the builder's own folders out of the messages of panics.
fn without_local_paths(libraries: &Path) -> String {
    let cargo_home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")));
    let registries = cargo_home.and_then(|home| fs::read_dir(home.join("registry/src")).ok());
    let mut folders: Vec<_> =
        registries.into_iter().flatten().flatten().map(|it| it.path()).collect();
    folders.sort();
    folders.extend(libraries.ancestors().nth(2).map(|rustlib| rustlib.join("src/rust")));
    let flags =
        Vec::from_iter(folders.iter().map(|it| format!("--remap-path-prefix={}=", it.display())));
    format!("target.{TARGET}.rustflags={flags:?}")
}

/// A tool from the toolchain that `./x` installed, if it had to; else the one in use.
fn tool(root: &Path, name: &str) -> OsString {
    let installed = root.join(".cache/rust/bin").join(name);
    let in_use = || env::var_os(name.to_uppercase()).unwrap_or(name.into());
    if installed.exists() { installed.into() } else { in_use() }
}

fn compile(root: &Path, target: &Path, what: &str, profile: Profile) -> Result<()> {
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
        .args(["build", "--locked", "--profile", profile.names().0])
        .args(what.split(' '))
        .args(["--target", TARGET, "--target-dir"])
        .arg(target);
    if profile == Profile::Optimised {
        cargo.args(["--config", &without_local_paths(Path::new(libraries.trim()))]);
    }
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
