//! This server's copy of the rows stream, and the roster that it makes of it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use porthole_core::invite::Invite;
use porthole_core::limits::MAX_SETTLED_ROWS;
use porthole_core::{Caller, MemoryRegistry, Registry, Scope, is_key};

use crate::note::{Activity, Gone, Note, SessionNote};

#[derive(Default)]
pub struct Catalog {
    pub activities: HashMap<String, Activity>,
    keys_by_id: HashMap<String, String>,
    pub running: BTreeSet<String>,
    /// By the time of settling.
    pub settled: BTreeSet<(u64, String)>,
    /// Those whose record has changed since the janitor last looked at their size.
    pub grown: BTreeSet<String>,
    /// What all the activities count for.
    pub charge: u64,
    /// Deleted activities whose output has yet to go, and when it is to.
    pub unpurged: HashMap<String, u64>,
    /// The keys of the other deleted ones, by their messages' numbers.
    pub purged: BTreeMap<u64, String>,
    /// Each with its message's number.
    pub sessions: HashMap<String, (SessionNote, u64)>,
    pub invites: BTreeMap<String, Invite>,
    /// Until it is filled, the roster is left alone.
    roster: Option<MemoryRegistry>,
    kinds: Vec<(String, u64)>,
}

impl Catalog {
    /// The activity with this id or key.
    pub fn find(&self, name: &str) -> Option<&Activity> {
        match is_key(name) {
            true => self.activities.get(&name.to_ascii_lowercase()),
            false => self.activities.get(self.keys_by_id.get(name)?),
        }
    }

    pub fn apply(&mut self, seq: u64, record: Note) {
        match record {
            Note::Activity(activity) => self.put(*activity),
            Note::Gone(Gone { key, purge_at, .. }) => {
                self.remove(&key);
                self.unpurged.remove(&key);
                self.roster.iter().for_each(|roster| roster.forget(&key));
                match purge_at {
                    Some(at) => drop(self.unpurged.insert(key, at)),
                    None => drop(self.purged.insert(seq, key)),
                }
            }
            Note::Session(session) => {
                self.roster.iter().for_each(|roster| show_session(roster, &session));
                self.sessions.insert(session.id.clone(), (session, seq));
            }
            Note::Invite { name, invite: Some(invite) } => drop(self.invites.insert(name, invite)),
            Note::Invite { name, invite: None } => drop(self.invites.remove(&name)),
            Note::Kind { kind, last } => match &self.roster {
                Some(roster) => roster.reserve_ids(&kind, last),
                None => self.kinds.push((kind, last)),
            },
        }
    }

    fn put(&mut self, activity: Activity) {
        let key = activity.row.key.clone();
        // A settled row that has left the roster does not come back because a cap trimmed it.
        let is_news = self.remove(&key).is_none_or(|old| old.is_running());
        let _ = self.roster.as_ref().map(|roster| match is_news {
            true => roster.adopt_annotated(activity.annotated(), None),
            false => roster
                .handle(&key, &Caller::Everyone)
                .inspect(|it| it.annotate(activity.additions.clone())),
        });
        match activity.row.finished_at {
            Some(at) => self.settled.insert((at, key.clone())),
            None => self.running.insert(key.clone()),
        };
        self.charge += activity.charge();
        self.unpurged.remove(&key);
        self.grown.insert(key.clone());
        self.keys_by_id.insert(activity.row.id.clone(), key.clone());
        self.activities.insert(key, activity);
    }

    pub fn remove(&mut self, key: &str) -> Option<Activity> {
        let old = self.activities.remove(key)?;
        self.keys_by_id.remove(&old.row.id);
        self.running.remove(key);
        self.settled.remove(&(old.row.finished_at.unwrap_or(0), key.to_owned()));
        self.charge -= old.charge();
        Some(old)
    }

    /// Lists what a server that had been up all along would, and keeps the roster true from now on.
    pub fn fill(&mut self, roster: &MemoryRegistry, per_session: usize) {
        let mut listed: Vec<_> = self.activities.values().collect();
        listed.sort_by_key(|it| (it.row.finished_at.map(Reverse), Reverse(it.opened)));
        let mut counts = HashMap::new();
        listed.retain(|it| {
            let count = counts.entry((&it.row.session_id, it.is_turn())).or_insert(0);
            *count += usize::from(!it.is_running());
            *count <= per_session
        });
        listed.truncate(self.running.len() + MAX_SETTLED_ROWS);
        listed.sort_by_key(|activity| activity.opened);
        for activity in listed {
            let _ = roster.adopt_annotated(activity.annotated(), None);
        }
        for (session, _) in self.sessions.values().filter(|(it, _)| it.title.is_some()) {
            show_session(roster, session);
        }
        self.kinds.drain(..).for_each(|(kind, last)| roster.reserve_ids(&kind, last));
        self.roster = Some(roster.clone());
    }
}

fn show_session(roster: &MemoryRegistry, SessionNote { id, title, .. }: &SessionNote) {
    match title {
        Some(title) => {
            let _ =
                roster.add_owner(id, &Scope::global()).and_then(|_| roster.set_title(id, title));
        }
        None => drop(roster.dispose_owner(id)),
    }
}
