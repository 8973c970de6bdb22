//! An agent's plan, which it gives whole or an item at a time.

use super::draft::{Draft, LINE_CHARS, one_line};
use crate::turn::{Entry, MAX_ITEMS, PlanItem, Stage};

impl Draft<'_> {
    pub fn replace_plan(&mut self, mut items: Vec<PlanItem>) {
        items.truncate(MAX_ITEMS);
        items.iter_mut().for_each(|item| item.text = one_line(&item.text, LINE_CHARS));
        self.resume(None);
        self.note(Entry::Plan { items });
    }

    pub fn change_plan(&mut self, id: String, text: Option<String>, stage: Option<Stage>) {
        let (plan, text) = (&mut self.state.plan, text.map(|text| one_line(&text, LINE_CHARS)));
        if let Some((_, item)) = plan.iter_mut().find(|(own, _)| *own == id) {
            item.status = stage.unwrap_or(item.status);
            text.into_iter().for_each(|text| item.text = text);
        } else if let Some(text) = text {
            // A new item after a plan that is done begins another plan.
            if plan.iter().all(|(_, item)| item.status == Stage::Completed) {
                plan.clear();
            }
            plan.push((id, PlanItem { text, status: stage.unwrap_or_default() }));
            plan.drain(..plan.len().saturating_sub(MAX_ITEMS));
        }
        self.note_plan();
    }

    pub fn drop_from_plan(&mut self, id: &str) {
        self.state.plan.retain(|(own, _)| own != id);
        self.note_plan();
    }

    fn note_plan(&mut self) {
        let items = self.state.plan.iter().map(|(_, item)| item.clone()).collect();
        self.note(Entry::Plan { items });
    }
}
