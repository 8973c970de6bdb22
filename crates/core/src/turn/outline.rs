//! How a turn's steps are laid out for a reader: nested, and with the quiet ones folded together.

use std::collections::BTreeMap;

use super::{State, Step, Turn};
use crate::signal::Class;

/// One line of a list of steps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// The ids of its steps. Only a quiet line has several.
    pub steps: Vec<String>,
    /// Its steps are reads and searches that need no attention.
    pub is_quiet: bool,
}

/// A turn, with each step's place in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outline {
    turn: Turn,
    places: BTreeMap<String, usize>,
    /// By the place of their parent.
    lists: BTreeMap<Option<usize>, Vec<Item>>,
    parents: Vec<Option<usize>>,
}

impl From<Turn> for Outline {
    fn from(turn: Turn) -> Self {
        let mut outline = Self::default();
        for (place, step) in turn.steps.iter().enumerate() {
            // Only an earlier step can be a parent, so no step is lost in a circle.
            let parent = step.parent.as_ref().and_then(|id| outline.places.get(id)).copied();
            if outline.places.contains_key(&step.id) {
                outline.parents.push(None);
                continue;
            }
            let is_quiet = matches!(step.class, Class::Read | Class::Search)
                && matches!(step.status, State::Running | State::Completed);
            let list = outline.lists.entry(parent).or_default();
            match list.last_mut().filter(|last| last.is_quiet && is_quiet) {
                Some(last) => last.steps.push(step.id.clone()),
                None => list.push(Item { steps: vec![step.id.clone()], is_quiet }),
            }
            outline.places.insert(step.id.clone(), place);
            outline.parents.push(parent);
        }
        Self { turn, ..outline }
    }
}

impl Outline {
    /// The turn itself.
    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    /// The step with this id.
    pub fn step(&self, id: &str) -> Option<&Step> {
        self.turn.steps.get(*self.places.get(id)?)
    }

    /// What stands under a step, or with no `parent` at the top.
    pub fn items(&self, parent: Option<&str>) -> &[Item] {
        let place = parent.map_or(Some(None), |id| self.places.get(id).copied().map(Some));
        place.and_then(|place| self.lists.get(&place)).map_or(&[], Vec::as_slice)
    }

    /// The ids of a step and of all that it stands under.
    pub fn lineage(&self, id: &str) -> Vec<String> {
        let places =
            std::iter::successors(self.places.get(id).copied(), |&place| self.parents[place]);
        places.map(|place| self.turn.steps[place].id.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(id: &str, class: Class, status: State, parent: Option<&str>) -> Step {
        Step { id: id.into(), class, status, parent: parent.map(Into::into), ..Step::default() }
    }

    fn lines(outline: &Outline, parent: Option<&str>) -> Vec<String> {
        outline.items(parent).iter().map(|item| item.steps.concat()).collect()
    }

    #[test]
    fn reads_fold_unless_they_need_attention_and_a_subagent_has_its_own_list() {
        let steps = vec![
            step("a", Class::Read, State::Completed, None),
            step("b", Class::Search, State::Running, None),
            step("c", Class::Read, State::Waiting, None),
            step("d", Class::Agent, State::Running, None),
            step("e", Class::Read, State::Completed, Some("d")),
            step("f", Class::Read, State::Failed, None),
            step("g", Class::Read, State::Completed, Some("d")),
        ];
        let outline = Outline::from(Turn { steps, ..Turn::default() });
        assert_eq!(lines(&outline, None), ["ab", "c", "d", "f"]);
        assert_eq!(lines(&outline, Some("d")), ["eg"]);
        assert_eq!(outline.lineage("g"), ["g", "d"]);
        assert!(outline.items(Some("z")).is_empty());
    }

    #[test]
    fn steps_that_name_each_other_as_parent_both_show() {
        let steps = [("a", "b"), ("b", "a")]
            .map(|(id, parent)| step(id, Class::Agent, State::Running, Some(parent)));
        let outline = Outline::from(Turn { steps: steps.into(), ..Turn::default() });
        assert_eq!(
            (lines(&outline, None), lines(&outline, Some("a"))),
            (vec!["a".into()], vec!["b".into()])
        );
    }
}
