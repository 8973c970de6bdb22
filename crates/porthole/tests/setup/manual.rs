//! The manual says what the commands do.
