//! Text with terminal escapes to styled lines.
