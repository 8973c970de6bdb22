//! Porthole's rules, shared by producers, the server and the browser.
//!
//! Nothing here does I/O, reads a clock or spawns: time is an argument.
