//! One adapter for each agent: its payloads, its settings, and how its commands' output is captured.

pub mod any;
pub mod claude;
