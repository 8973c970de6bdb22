//! Setting up: `setup`, the service, the configuration file and the manual.

mod config;
mod home;
mod manual;
mod service;
mod setup;
#[path = "../support/mod.rs"]
mod support;
