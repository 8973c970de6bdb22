//! Keeps secrets out of text that leaves a producer.
//!
//! [`Secrets`] knows what to hide: given values, and what looks like a secret. It masks whole
//! strings itself; a [`Masker`] does the same for a stream that may be cut anywhere.
//!
//! ```
//! use porthole_core::mask::Secrets;
//!
//! let secrets = Secrets::from_environment([("DB_PASSWORD", "hunter2"), ("USER", "hunter")], &[]);
//! assert_eq!(secrets.mask("hunter logs in with hunter2"), "hunter logs in with [masked]");
//! ```
//!
//! `stream` takes the escape sequences out, and `window` gives what is left to four searches:
//! `values`, `wrapped`, `patterns` and `keys`. Each says what to hide and what must wait for more
//! text. `window` then puts the text, the masks and the escape sequences together again.

mod assignments;
mod environment;
mod escapes;
mod forms;
mod keys;
mod literals;
mod names;
mod patterns;
mod reader;
mod search;
mod shapes;
mod sieve;
mod stream;
#[cfg(test)]
mod tests;
mod urls;
mod values;
mod verdict;
mod window;
mod wrapped;

use std::fmt;
use std::sync::{Arc, OnceLock};

use forms::Forms;
pub use stream::Masker;

/// What stands in a secret's place.
pub const MASK: &str = "[masked]";

/// What to hide. The default knows no values, and hides only what looks like a secret: tokens of
/// well-known shapes, private keys, passwords in URLs and values beside a secret's name. Clones
/// are cheap.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Known>);

#[derive(Default)]
struct Known {
    values: Vec<String>,
    /// Built late: a silent job never pays for it.
    forms: OnceLock<Option<Forms>>,
}

impl Secrets {
    /// Hides `values`, except those under six bytes, and what looks like a secret.
    pub fn new(values: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let values = values.into_iter().map(|value| value.as_ref().to_owned()).collect();
        Self(Arc::new(Known { values, forms: OnceLock::new() }))
    }

    /// Hides the values of the `variables` that are named like secrets or listed in `also`, the
    /// passwords inside the other variables' values, and what looks like a secret.
    pub fn from_environment<N: AsRef<str>, V: AsRef<str>>(
        variables: impl IntoIterator<Item = (N, V)>,
        also: &[String],
    ) -> Self {
        let mut values = Vec::new();
        for (name, value) in variables {
            let (name, value) = (name.as_ref(), value.as_ref());
            if also.iter().any(|it| it == name) || environment::is_secret(name, value) {
                values.push(value.to_owned());
            }
            values.extend(environment::secrets_inside(value));
        }
        Self::new(values)
    }

    /// `text` with each secret replaced by [`MASK`].
    pub fn mask(&self, text: &str) -> String {
        Masker::new(self.clone()).push_last(text).to_owned()
    }

    fn forms(&self) -> Option<&Forms> {
        self.0.forms.get_or_init(|| Forms::of(&self.0.values)).as_ref()
    }
}

/// Shows no value.
impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}
