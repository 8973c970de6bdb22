//! A field over a list of options, of which the arrow keys choose one and Enter takes it.

use leptos::ev::KeyboardEvent;
use leptos::html;
use leptos::prelude::*;

use super::dialog::Dialog;
use crate::boxed::{boxed, effect, text};
use crate::focus;
use crate::lang::use_lang;

#[derive(Clone, Copy)]
pub struct Chooser {
    pub dialog: Dialog,
    /// How many options there are.
    pub count: Memo<usize>,
    pub chosen: RwSignal<usize>,
    pub take: Callback<usize>,
}

fn id_of(index: usize) -> String {
    format!("choice-{index}")
}

impl Chooser {
    /// It starts with `first` selected, and gives `typed` each change.
    pub fn field(self, first: String, typed: Callback<String>) -> AnyView {
        let (Self { dialog, count, chosen, take }, lang) = (self, use_lang());
        let on_key = move |event: KeyboardEvent| {
            let (at, count) = (chosen.get_untracked(), count.get_untracked().max(1));
            match event.key().as_str() {
                _ if event.is_composing() => return,
                "ArrowDown" => chosen.set((at + 1) % count),
                "ArrowUp" => chosen.set((at + count - 1) % count),
                "Enter" => take.run(at),
                _ => return,
            }
            event.prevent_default();
        };
        let input = NodeRef::<html::Input>::new();
        input.on_load(|input| _ = (input.focus(), input.select()));
        effect(move || {
            _ = document().get_element_by_id(&id_of(chosen.get())).map(|it| focus::reveal(&it))
        });
        let name = move || dialog.name(lang.get());
        view! {
            <input
                type="text"
                role="combobox"
                autofocus
                autocomplete="off"
                autocapitalize="off"
                spellcheck="false"
                aria-controls="choices"
                aria-expanded=text(move || (count.get() > 0).to_string())
                aria-activedescendant=boxed(move || (count.get() > 0).then(|| id_of(chosen.get())))
                aria-label=name
                placeholder=name
                value=first
                node_ref=input
                on:input=move |event| _ = (typed.run(event_target_value(&event)), chosen.set(0))
                on:keydown=on_key
            />
        }
        .into_any()
    }

    pub fn list(self, options: AnyView) -> AnyView {
        let lang = use_lang();
        view! { <div id="choices" role="listbox" aria-label=move || self.dialog.name(lang.get()) hidden=move || self.count.get() == 0>{options}</div> }.into_any()
    }

    pub fn option(self, index: usize, class: &'static str, content: AnyView) -> AnyView {
        let is_chosen = text(move || (self.chosen.get() == index).to_string());
        view! { <div id=id_of(index) role="option" class=class aria-selected=is_chosen on:click=move |_| self.take.run(index)>{content}</div> }.into_any()
    }
}
