//! Finding tasks, with no more of an old journal read than the question needs.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};

use memchr::memmem::Finder;
use porthole_core::events::{Catalog, Fence, TaskState, Typed};
use serde::Deserialize;

use super::Reader;
use super::known::add_summary;
use super::snapshot::{Place, Snapshot};
use crate::error::Result;
use crate::files;
use crate::layout::SUMMARIES;

type Tasks = Vec<Typed<TaskState>>;

/// How many rooms' pasts are held at once.
const MAX_EXCERPTS: usize = 32;

/// False only for a line that certainly names another room. It is far quicker than parsing one.
pub(crate) fn may_be_in(room: &str, line: &[u8]) -> bool {
    static KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new(br#""room":"#));
    let value_at = |at: usize| {
        String::deserialize(&mut serde_json::Deserializer::from_slice(
            &line[at + KEY.needle().len()..],
        ))
        .ok()
    };
    let mut named = KEY.find_iter(line).map(value_at).peekable();
    named.peek().is_none()
        || named.any(|name| name.is_none_or(|name| name == room || name.is_empty()))
}

impl Reader {
    /// The tasks inside the fence, oldest first; with `event`, only those of that message.
    pub fn task_states(&self, fence: &Fence, event: Option<&str>) -> Result<Tasks> {
        Ok(self.known_in_full()?.catalog.task_states(fence, event))
    }

    /// The same, of the journal's recent end alone.
    pub fn recent_tasks(&self, fence: &Fence, event: Option<&str>) -> Result<Tasks> {
        Ok(self.known()?.catalog.task_states(fence, event))
    }

    /// All the tasks of one room, oldest first.
    pub fn tasks_in(&self, room: &str, fence: &Fence) -> Result<Tasks> {
        let of = |catalog: &Catalog| {
            Vec::from_iter(
                catalog
                    .task_states(fence, None)
                    .into_iter()
                    .filter(|it| it.room.as_deref() == Some(room)),
            )
        };
        let known = self.known()?;
        if !known.is_partial || !fence.admits(Some(room)) {
            return Ok(of(&known.catalog));
        }
        let held = known.excerpts.get(room).cloned();
        drop(known);
        let Some(past) = held.map_or_else(|| self.excerpt(room), |held| Ok(Some(held)))? else {
            return Ok(of(&self.known_in_full()?.catalog));
        };
        let mut tasks =
            BTreeMap::from_iter(of(&past).into_iter().map(|it| (it.task.id.clone(), it)));
        for mut recent in of(&self.known()?.catalog) {
            match tasks.get(&recent.task.id) {
                Some(earlier) if earlier.done => continue,
                Some(earlier) => {
                    recent.item.task.complete_from(&earlier.task);
                    (recent.item.started, recent.item.rows) =
                        (earlier.started.min(recent.started), earlier.rows.max(recent.rows));
                }
                None => {}
            }
            tasks.insert(recent.task.id.clone(), recent);
        }
        let mut tasks = Vec::from_iter(tasks.into_values());
        tasks.sort_by(|a, b| a.started.total_cmp(&b.started));
        Ok(tasks)
    }

    /// A catalog of one room. `None` if any task has an event with no room, since whose that is
    /// depends on all other rooms.
    fn excerpt(&self, room: &str) -> Result<Option<Arc<Catalog>>> {
        let (mut catalog, mut is_sure, snapshot) =
            (Catalog::default(), true, Snapshot::take(&self.journal)?);
        snapshot.for_each_event(
            &Place::default(),
            |line| may_be_in(room, line),
            |event| match event.room.as_deref() {
                Some(own) if own == room => catalog.add(event),
                own => is_sure &= own.is_some() || event.task.is_none(),
            },
        )?;
        files::for_each_line(&self.journal.file(SUMMARIES), 0, |line| {
            may_be_in(room, line).then(|| add_summary(&mut catalog, line));
            ControlFlow::Continue(())
        })?;
        let (catalog, mut known) = (is_sure.then(|| Arc::new(catalog)), self.known()?);
        if known.excerpts.len() >= MAX_EXCERPTS {
            known.excerpts.clear();
        }
        if known.cursor.as_ref().is_some_and(|cursor| cursor.erasures == snapshot.erasures) {
            known.excerpts.extend(catalog.clone().map(|catalog| (room.to_owned(), catalog)));
        }
        Ok(catalog)
    }
}
