//! Takes out of a module what can never do anything, and Binaryen cannot know it.

use std::path::Path;

use anyhow::Result;
use walrus::{FunctionKind, Module};

/// These only word a panic, which in a browser has nowhere to be printed and ends in the same trap.
pub const PANICS: &[&str] = &[
    "core::panicking::",
    "core::cell::lazy::panic_poisoned",
    "core::cell::panic_already_",
    "core::option::expect_failed",
    "core::option::unwrap_failed",
    "core::result::unwrap_failed",
    "core::slice::copy_from_slice_impl::len_mismatch_fail",
    "core::slice::index::slice_index_fail",
    "core::str::slice_error_fail",
    "std::panicking::begin_panic",
    "std::thread::local::panic_access_error",
    "alloc::alloc::handle_alloc_error",
    "alloc::raw_vec::capacity_overflow",
    "alloc::raw_vec::handle_error",
];
/// The classes of `wasm-streams`, which Leptos links for server functions. Porthole makes none.
const UNUSED_EXPORTS: &str = "intounderlying";

/// Rewrites the module at `path`, which must still have its functions' names.
pub fn prune(path: &Path) -> Result<()> {
    let mut module = Module::from_file(path)?;
    for function in module.funcs.iter_mut() {
        // A crate's name may have its hash after it, in brackets.
        let name = function.name.as_deref().unwrap_or_default();
        let name: String = name.split(['[', ']']).step_by(2).collect();
        if PANICS.iter().any(|start| name.starts_with(start))
            && let FunctionKind::Local(function) = &mut function.kind
        {
            let mut body = function.builder_mut().func_body();
            body.instrs_mut().clear();
            body.unreachable();
        }
    }
    let unused = module.exports.iter().filter(|export| export.name.contains(UNUSED_EXPORTS));
    for export in Vec::from_iter(unused.map(|export| export.id())) {
        module.exports.delete(export);
    }
    module.emit_wasm_file(path)
}
