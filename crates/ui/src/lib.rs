//! Porthole's Leptos components, and the app made of them.

pub mod app;
pub mod boxed;
pub mod clock;
pub mod events;
mod focus;
pub mod glance;
pub mod icons;
pub mod lang;
pub mod live;
mod memory;
pub mod panel;
pub mod roster;
mod searching;
pub mod session;
pub mod sharing;
pub mod status;
pub mod terminal;
