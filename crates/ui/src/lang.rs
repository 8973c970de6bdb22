//! The interface's languages. Each string stands beside its translation, so neither goes missing.

use leptos::prelude::*;

/// A language of the interface.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lang {
    /// English.
    #[default]
    En,
    /// Simplified Chinese.
    Zh,
}

impl Lang {
    /// The language for a tag such as `zh-CN`; English for any that Porthole does not speak.
    pub fn from_tag(tag: &str) -> Self {
        let primary = tag.split(['-', '_']).next().unwrap_or_default();
        if primary.eq_ignore_ascii_case("zh") { Self::Zh } else { Self::En }
    }

    /// The value for a `lang` attribute.
    pub fn tag(self) -> &'static str {
        self.pick("en", "zh-CN")
    }

    /// Chooses between a text and its translation.
    pub fn pick<T>(self, en: T, zh: T) -> T {
        match self {
            Self::En => en,
            Self::Zh => zh,
        }
    }
}

/// The language that an ancestor provided as `Signal<Lang>`; English without one.
pub fn use_lang() -> Signal<Lang> {
    use_context().unwrap_or_else(|| Signal::stored(Lang::En))
}

/// A fixed text that follows the language.
pub fn words(en: &'static str, zh: &'static str) -> impl Fn() -> &'static str + Copy + Send + Sync {
    let lang = use_lang();
    move || lang.get().pick(en, zh)
}
