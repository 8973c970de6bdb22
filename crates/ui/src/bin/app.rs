//! The page at `/`.

fn main() {
    leptos::mount::mount_to_body(porthole_ui::app::App);
}
