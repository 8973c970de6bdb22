//! Where a step goes among the others. Hooks tell of steps in order, but a transcript may be behind
//! or ahead of them, so what is read from it names the step that it follows.

use std::collections::{BTreeMap, BTreeSet};

use super::Step;

#[derive(Debug, Default)]
pub struct Order {
    ids: BTreeSet<String>,
    /// By the id that it follows, the step that a transcript has placed there.
    followers: BTreeMap<String, String>,
}

impl Order {
    pub fn has(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    /// News is mostly of the latest steps, so the search goes backwards.
    pub fn index(&self, steps: &[Step], id: &str) -> Option<usize> {
        self.has(id).then(|| steps.iter().rposition(|step| step.id == id))?
    }

    /// Adds a step. If the one that it follows is not known yet, it stands last until then.
    pub fn insert(&mut self, steps: &mut Vec<Step>, step: Step, after: Option<String>) {
        let place = match after.as_deref() {
            Some("") => self.start_of(steps, &step),
            Some(after) => self.index(steps, after).map_or(steps.len(), |index| index + 1),
            None => steps.len(),
        };
        let mut id = step.id.clone();
        self.followers.extend(after.map(|after| (after, id.clone())));
        self.ids.insert(id.clone());
        steps.insert(place, step);
        // Bounded, since lines from outside could make a circle.
        for _ in 0..self.followers.len() {
            let Some(follower) = self.followers.get(&id) else { break };
            let Some(from) = self.index(steps, follower) else { break };
            let step = steps.remove(from);
            let place = self.index(steps, &id).map_or(from, |index| index + 1);
            steps.insert(place, step);
            id.clone_from(follower);
        }
    }

    /// Takes a step out.
    pub fn remove(&mut self, steps: &mut Vec<Step>, index: usize) -> Step {
        let step = steps.remove(index);
        self.ids.remove(&step.id);
        step
    }

    fn start_of(&self, steps: &[Step], step: &Step) -> usize {
        let parent = step.parent.as_deref().and_then(|parent| self.index(steps, parent));
        parent.map_or(0, |index| index + 1)
    }
}
