//! Keeps what `porthole-site` needs to split the module of `connect()` into parts.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family == "wasm") {
        println!("cargo::rustc-link-arg-bin=connect=--emit-relocs");
    }
}
