//! The reader's language and theme: the browser's own, until they choose.

use leptos::prelude::*;

use crate::icons::{Icon, icon};
use crate::lang::{Lang, words};
use crate::memory::Memory;

const HALF_DISC: Icon = Icon("M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12M8 5h5M8 8h6M8 11h5");

/// A value from local storage, which a browser may refuse.
pub fn recall(name: &str) -> Option<String> {
    window().local_storage().ok()??.get_item(&format!("porthole:{name}")).ok()?
}

pub fn remember(name: &str, value: &str) {
    if let Ok(Some(storage)) = window().local_storage() {
        _ = storage.set_item(&format!("porthole:{name}"), value);
    }
}

/// Folds last as long as the tab does.
pub const TAB_MEMORY: Memory = Memory {
    recall: |name| window().session_storage().ok()??.get_item(&format!("porthole:{name}")).ok()?,
    keep: |name, value| {
        if let (Ok(Some(storage)), name) = (window().session_storage(), format!("porthole:{name}"))
        {
            _ = value
                .map_or_else(|| storage.remove_item(&name), |value| storage.set_item(&name, value));
        }
    },
};

#[derive(Clone, Copy)]
pub struct Preferences {
    pub lang: RwSignal<Lang>,
    /// `light`, `dark`, or `system`.
    theme: RwSignal<String>,
}

impl Preferences {
    pub fn load() -> Self {
        let tag = recall("lang").or(window().navigator().language()).unwrap_or_default();
        let theme = RwSignal::new(recall("theme").unwrap_or("system".into()));
        let lang = RwSignal::new(Lang::from_tag(&tag));
        Effect::new(move || {
            if let Some(root) = document().document_element() {
                _ = root.set_attribute("lang", lang.get().tag());
                _ = root.set_attribute("data-theme", &theme.read());
            }
        });
        Self { lang, theme }
    }

    pub fn switches(self) -> impl IntoView {
        let Self { lang, theme } = self;
        let other = move || lang.get().pick(Lang::Zh, Lang::En);
        let switch_lang = move |_| {
            lang.set(other());
            remember("lang", lang.get().tag());
        };
        let switch_theme = move |_| {
            let next = match theme.read().as_str() {
                "light" => "dark",
                "dark" => "system",
                _ => "light",
            };
            theme.set(next.into());
            remember("theme", next);
        };
        let theme_name = move || match theme.read().as_str() {
            "light" => lang.get().pick("Light", "浅色"),
            "dark" => lang.get().pick("Dark", "深色"),
            _ => lang.get().pick("Auto", "自动"),
        };
        let prefix = words("Theme: ", "主题：");
        view! {
            <div class="switches">
                <button aria-label=move || [prefix(), theme_name()].concat() on:click=switch_theme>
                    {icon(HALF_DISC)}
                    <span>{theme_name}</span>
                </button>
                <button lang=move || other().tag() on:click=switch_lang>
                    {move || other().pick("English", "中文")}
                </button>
            </div>
        }
    }
}
