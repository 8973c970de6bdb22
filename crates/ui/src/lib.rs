//! Porthole's Leptos components, and the app made of them.

pub mod lang;
