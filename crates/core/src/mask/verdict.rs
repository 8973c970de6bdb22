//! Decides whether what stands beside a secret's name is a secret.
//!
//! Source code names secrets all the time, so the less a name and its setting say, the more a value
//! must look like a secret by itself.

use super::literals::{self, has_digit, is_identifier, is_random};
use super::names::{self, Strength};
use super::reader::Reader;

/// Shorter values are settings or types.
pub(super) const MIN_VALUE_BYTES: usize = 4;

/// How a name is tied to its value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tie {
    /// `NAME=value` or `--name=value`, which only spacing ends.
    Shell,
    /// `?name=value` or `;name=value`, which is never code.
    Parameter,
    /// `<name>value</name>`.
    Element,
    /// `name=value` or `name:value`, in a log's line or among a call's arguments.
    Tight,
    /// `name: value`.
    Colon,
    /// `name = value`.
    Equals,
    /// `--name value`.
    Flag,
    /// `some_name value`.
    Space,
}

pub(super) struct Assignment<'a> {
    pub name: &'a [u8],
    pub strength: Strength,
    pub tie: Tie,
    /// Whether the name follows `let` or the like.
    pub is_declared: bool,
}

impl Assignment<'_> {
    /// Whether `value` is enough of a secret for the name, however it is tied to it.
    fn allows(&self, value: &[u8]) -> bool {
        let is_mixed =
            has_digit(value) && value.iter().any(u8::is_ascii_alphabetic) && value.is_ascii();
        let is_enough = match self.strength {
            _ if self.tie == Tie::Space => is_random(value),
            Strength::Sure => value.len() >= MIN_VALUE_BYTES,
            Strength::Likely if matches!(self.tie, Tie::Shell | Tie::Parameter) => value.len() >= 6,
            Strength::Likely => is_random(value) || (is_mixed && value.len() >= 8),
            Strength::Possible => {
                let is_one_word = value.iter().all(|it| it.is_ascii_alphanumeric() || *it == b'-');
                is_random(value) || (is_mixed && is_one_word && value.len() >= 16)
            }
        };
        let is_address = value.windows(3).any(|it| it == b"://") || literals::is_path(value);
        let is_constant = literals::is_keyword(value) || literals::is_small_hex(value);
        is_enough && !is_address && !is_constant && !literals::is_placeholder(value)
    }

    pub fn is_quoted_secret(&self, value: &[u8]) -> bool {
        if is_random(value) {
            return self.allows(value);
        }
        // In `ask("Password: ") + "…"`, the quote ends a string.
        let is_between_strings = value.first().is_some_and(|byte| b" ),;+.]}".contains(byte));
        // A label, or a constant that holds a name: `"Enter a password"`, `"X_API_KEY"`.
        let is_constant = value.contains(&b'_') && names::is_upper_case(value);
        let is_words = value.contains(&b' ') || (self.tie != Tie::Shell && self.ends_with(value));
        let is_label =
            names::mentions_a_secret(value) && (is_constant || (is_words && !has_digit(value)));
        let is_sentence = value.contains(&b' ') && self.strength < Strength::Sure;
        self.allows(value) && !is_between_strings && !is_label && !is_sentence
    }

    /// Whether `value` is no more than the name again, or a part of it.
    fn ends_with(&self, value: &[u8]) -> bool {
        let letters = |text: &[u8]| -> Vec<u8> {
            text.iter().filter(|it| it.is_ascii_alphabetic()).map(u8::to_ascii_lowercase).collect()
        };
        letters(self.name).ends_with(&letters(value))
    }

    /// The secret that `text`, which has no quotes around it, begins with.
    pub fn bare_secret<'a>(&self, text: &'a [u8], reader: &mut Reader) -> Option<&'a [u8]> {
        let is_stop = |byte: &&u8| b",;.:)]}".contains(byte);
        let value = &text[..text.len() - text.iter().rev().take_while(is_stop).count()];
        if !self.allows(value) || literals::is_placeholder(text) {
            return None;
        }
        let is_listed = value.len() < text.len() || reader.is_at(&[",", ";"]);
        let is_code = literals::is_expression(value)
            || literals::is_expression(
                text.strip_suffix(b",").or(text.strip_suffix(b";")).unwrap_or(text),
            );
        let is_secret = match self.tie {
            Tie::Parameter => true,
            Tie::Element => reader.is_at(&["</"]),
            // `DB_PASSWORD=correct.horse` is no field, but `PASSWORD=settings.PASSWORD,` is.
            Tie::Shell => {
                let is_name = !has_digit(value) && names::mentions_a_secret(value);
                let is_help = is_name && names::is_upper_case(value);
                let is_call = is_code && text.iter().any(|byte| b"([".contains(byte));
                !(is_call || is_help || ((is_code || is_listed) && is_name))
            }
            // After `const NAME:` comes a type.
            _ if is_code || (self.is_declared && self.tie == Tie::Colon) => false,
            _ if is_random(value) => true,
            _ if value.len() < 6 => false,
            _ if has_digit(value) => !self.is_numbered_name(value, is_listed),
            _ => !is_listed && self.is_secret_word(value, reader),
        };
        is_secret.then_some(value)
    }

    /// Whether a `value` with a digit in it is a variable, as `token2` is, or a type.
    fn is_numbered_name(&self, value: &[u8], is_listed: bool) -> bool {
        let digits = value.iter().filter(|byte| byte.is_ascii_digit()).count();
        let is_styled = value.contains(&b'_') || value.first().is_some_and(u8::is_ascii_uppercase);
        is_identifier(value)
            && ((digits == 1
                && (is_listed || self.tie == Tie::Equals)
                && names::mentions_a_secret(value))
                || (is_listed && is_styled && self.tie != Tie::Tight))
    }

    /// Whether a `value` with no digit in it is a password, and not a variable or a sentence's word.
    fn is_secret_word(&self, value: &[u8], reader: &mut Reader) -> bool {
        let ends_line = reader.peek().is_none() || reader.is_at(&["\r", "\n", "\\n"]);
        if !is_identifier(value) {
            return ends_line || matches!(self.tie, Tie::Tight | Tie::Flag);
        }
        // `DB_PASSWORD: word` is a line of YAML, whatever the word's style.
        let is_setting = self.tie == Tie::Colon && names::is_upper_case(self.name);
        let is_variable = (value.contains(&b'_') && !is_setting) || names::mentions_a_secret(value);
        let is_type = value.first().is_some_and(u8::is_ascii_uppercase);
        !is_variable
            && match self.tie {
                Tie::Tight => true,
                Tie::Colon => ends_line && (!is_type || is_setting),
                Tie::Equals => {
                    ends_line && !is_type && !self.name.contains(&b'.') && !self.is_declared
                }
                _ => false,
            }
    }
}
