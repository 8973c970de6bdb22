//! Porthole's Leptos components, and the app made of them.

pub mod clock;
pub mod icons;
pub mod lang;
pub mod status;
pub mod terminal;
