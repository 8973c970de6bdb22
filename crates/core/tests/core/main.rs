//! The core's rules. The same tests run natively and, as wasm, in a browser.

mod conversation;
mod cursor;
mod feed;
mod hops;
mod inbox;
mod listeners;
mod mask {
    mod cases;
    mod known;
    mod ordinary;
    mod streams;
}
mod registry;
mod released;
mod ring;
mod support;
mod v2;
mod vectors {
    mod observe;
    mod registry;
    mod replay;
}

#[cfg(target_arch = "wasm32")]
wasm_bindgen_test::wasm_bindgen_test_configure!(run_in_browser);
