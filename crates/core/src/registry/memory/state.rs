//! The memory registry's tables, and the rules for opening, finding, writing and ending.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::entry::Entry;
use super::retention::{Config, Retention};
use crate::limits::{MAX_DETAIL_BYTES, MAX_NAME_BYTES, check_length};
use crate::presence::PRODUCER_LOST;
use crate::{
    Additions, Caller, OpenSpec, Owner, RegistryError, Ring, Row, Scope, Session, SessionState,
    Status,
};

const MAX_KINDS: usize = 10_000;
const MAX_SESSIONS: usize = 50_000;
const MAX_RUNNING: usize = 20_000;
const MAX_RUNNING_PER_SESSION: usize = 2_000;

/// An activity's place in the order of opening.
pub(super) type Seq = u64;

/// Something to tell the outside once the lock is released.
pub(super) enum Notice {
    Changed(Scope, Option<String>),
    Output(Scope, String),
    Warning(String),
}

/// The listed activities of one session, or the unowned ones.
#[derive(Default)]
pub(super) struct Group {
    pub members: BTreeSet<Seq>,
    /// Those that have settled, in the order in which they did.
    pub settled: BTreeMap<u64, Seq>,
}

pub(super) struct OwnerEntry {
    instance: u64,
    pub scope: Scope,
    pub title: Option<String>,
    pub group: Group,
    pub turns: Group,
}

pub(super) struct State {
    pub config: Config,
    pub entries: BTreeMap<Seq, Entry>,
    /// Ids and keys of listed entries.
    pub names: HashMap<String, Seq>,
    pub owners: BTreeMap<String, OwnerEntry>,
    pub retention: Retention,
    pub notices: Vec<Notice>,
    running: BTreeSet<Seq>,
    unowned: Group,
    pub last_of_kind: HashMap<String, u64>,
    counter: u64,
    closed: bool,
}

impl State {
    pub fn new(config: Config) -> Self {
        Self {
            config,
            entries: BTreeMap::new(),
            names: HashMap::new(),
            owners: BTreeMap::new(),
            retention: Retention::default(),
            notices: Vec::new(),
            running: BTreeSet::new(),
            unowned: Group::default(),
            last_of_kind: HashMap::new(),
            counter: 0,
            closed: false,
        }
    }

    /// A number greater than any before it.
    pub fn count(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    pub fn members(&self, session: Option<&str>) -> &BTreeSet<Seq> {
        const NONE: &BTreeSet<Seq> = &BTreeSet::new();
        match session {
            Some(id) => self.owners.get(id).map_or(NONE, |owner| &owner.group.members),
            None => &self.unowned.members,
        }
    }

    pub fn group_mut(&mut self, session: Option<&str>, is_turn: bool) -> Option<&mut Group> {
        match session {
            Some(id) if is_turn => self.owners.get_mut(id).map(|owner| &mut owner.turns),
            Some(id) => self.owners.get_mut(id).map(|owner| &mut owner.group),
            None => Some(&mut self.unowned),
        }
    }

    pub fn find(&self, name: &str, caller: &Caller) -> Result<(Seq, &Entry), RegistryError> {
        let lower = crate::is_key(name).then(|| name.to_ascii_lowercase());
        let seq = self.names.get(lower.as_deref().unwrap_or(name));
        let seq = *seq.ok_or_else(|| RegistryError::UnknownActivity(name.to_owned()))?;
        let entry = &self.entries[&seq];
        if !caller.may_see(entry.row.session_id.as_deref()) {
            return Err(RegistryError::ForeignActivity(name.to_owned()));
        }
        Ok((seq, entry))
    }

    pub fn list(&self, caller: &Caller) -> Vec<Row> {
        let Caller::Sessions(sessions) = caller else {
            let listed = self.entries.values().filter(|it| it.listed && !it.is_turn());
            return listed.map(Entry::snapshot).collect();
        };
        let groups = sessions.iter().map(|id| Some(id.as_str())).chain([None]);
        let in_order: BTreeSet<_> = groups.flat_map(|session| self.members(session)).collect();
        in_order.into_iter().map(|seq| self.entries[seq].snapshot()).collect()
    }

    pub fn add_owner(&mut self, id: &str, scope: &Scope) -> Result<Owner, RegistryError> {
        if id.is_empty() {
            return Err(RegistryError::InvalidSession);
        }
        check_length("sessionId", id, MAX_NAME_BYTES)?;
        if !self.owners.contains_key(id) {
            if self.owners.len() >= MAX_SESSIONS {
                self.owners
                    .retain(|_, owner| owner.group.members.len() + owner.turns.members.len() > 0);
            }
            check_room("sessions", self.owners.len(), MAX_SESSIONS)?;
            let (instance, scope) = (self.count(), scope.clone());
            let (group, turns) = Default::default();
            let owner = OwnerEntry { instance, scope, title: None, group, turns };
            self.owners.insert(id.to_owned(), owner);
        }
        Ok(Owner { id: id.to_owned(), instance: self.owners[id].instance })
    }

    pub fn sessions(&self, caller: &Caller) -> Vec<Session> {
        let describe = |(id, owner): (&String, &OwnerEntry)| Session {
            id: id.clone(),
            title: owner.title.clone(),
            state: SessionState::of(owner.group.members.iter().map(|seq| &self.entries[seq].row)),
        };
        match caller {
            Caller::Everyone => self.owners.iter().map(describe).collect(),
            Caller::Sessions(ids) => {
                let ids = ids.iter().collect::<BTreeSet<_>>().into_iter();
                ids.filter_map(|id| self.owners.get_key_value(id)).map(describe).collect()
            }
        }
    }

    pub fn set_title(&mut self, id: &str, title: &str) -> Result<(), RegistryError> {
        check_length("title", title, MAX_DETAIL_BYTES)?;
        let owner =
            self.owners.get_mut(id).ok_or_else(|| RegistryError::OwnerNotLive(id.into()))?;
        owner.title = (!title.is_empty()).then(|| title.to_owned());
        self.notices.push(Notice::Changed(owner.scope.clone(), Some(id.to_owned())));
        Ok(())
    }

    fn scope_of(&self, spec: &OpenSpec) -> Result<Scope, RegistryError> {
        let Some(id) = &spec.session else { return Ok(Scope::global()) };
        self.owners
            .get(id)
            .filter(|live| spec.owner.as_ref().is_none_or(|own| own.instance == live.instance))
            .map(|live| live.scope.clone())
            .ok_or_else(|| RegistryError::OwnerNotLive(id.clone()))
    }

    pub fn open(
        &mut self,
        spec: OpenSpec,
        additions: Additions,
        key: String,
        now: u64,
    ) -> Result<Seq, RegistryError> {
        if self.closed {
            return Err(RegistryError::NoRegistry);
        }
        let scope = self.scope_of(&spec)?;
        if let Some(&seq) = self.names.get(&key) {
            let entry = self.entries.get_mut(&seq).filter(|it| it.row.session_id == spec.session);
            let entry = entry.ok_or(RegistryError::KeyInUse)?;
            if entry.presence.renew(&mut entry.row, now) {
                self.notices.push(entry.changed());
            }
            return Ok(seq);
        }
        if self.retention.was_disposed(&key) {
            return Err(RegistryError::KeyDisposed);
        }
        self.check_room_for(&spec)?;
        let number = self.last_of_kind.entry(spec.kind.clone()).or_default();
        *number += 1;
        let (lease_ms, size) = (spec.lease_ms, spec.size);
        let row = Row::opened(spec, key, *number, now);
        let mut entry = Entry::new(row, scope, &self.config, lease_ms, now);
        entry.additions = additions;
        if let Some(size) = size {
            entry.ring.resize(size);
        }
        Ok(self.insert(entry))
    }

    pub fn check_room_for(&mut self, spec: &OpenSpec) -> Result<(), RegistryError> {
        check_room("running activities", self.running.len(), MAX_RUNNING)?;
        let group = self.group_mut(spec.session.as_deref(), false);
        let running = group.map_or(0, |group| group.members.len() - group.settled.len());
        check_room("running activities in one session", running, MAX_RUNNING_PER_SESSION)?;
        if !self.last_of_kind.contains_key(&spec.kind) {
            check_room("kinds", self.last_of_kind.len(), MAX_KINDS)?;
        }
        Ok(())
    }

    pub fn insert(&mut self, entry: Entry) -> Seq {
        let seq = self.count();
        self.names.extend([(entry.row.id.clone(), seq), (entry.row.key.clone(), seq)]);
        if let Some(group) = self.group_mut(entry.row.session_id.as_deref(), entry.is_turn()) {
            group.members.insert(seq);
        }
        self.running.insert(seq);
        self.notices.push(entry.changed());
        self.entries.insert(seq, entry);
        seq
    }

    /// Runs a producer's `write` and tells listeners what it did. False if the activity has ended.
    pub fn write(&mut self, seq: Seq, now: u64, write: impl FnOnce(&mut Ring)) -> bool {
        let Some(entry) = self.entries.get_mut(&seq).filter(|it| it.is_running()) else {
            return false;
        };
        if entry.presence.renew(&mut entry.row, now) {
            self.notices.push(entry.changed());
        }
        let total = entry.ring.total();
        self.retention.account(&mut entry.ring, write);
        if entry.ring.total() > total {
            entry.row.last_output_at = Some(now);
            self.notices.push(entry.announce_output());
            self.keep_to_budget();
        }
        true
    }

    /// Changes a running activity's row or presence. False if the activity has ended.
    pub fn update(&mut self, seq: Seq, update: impl FnOnce(&mut Entry) -> bool) -> bool {
        let Some(entry) = self.entries.get_mut(&seq).filter(|it| it.is_running()) else {
            return false;
        };
        if update(entry) {
            self.notices.push(entry.changed());
        }
        true
    }

    pub fn end(&mut self, seq: Seq, status: Status, detail: Option<&str>, now: u64) {
        self.end_dated(seq, status, detail, None, now);
    }

    pub fn end_dated(
        &mut self,
        seq: Seq,
        status: Status,
        detail: Option<&str>,
        at: Option<u64>,
        now: u64,
    ) {
        if status == Status::Running || !self.running.remove(&seq) {
            return;
        }
        let Some(entry) = self.entries.get_mut(&seq) else { return };
        let ending = entry.row.dated_ending(status, detail, at, now);
        if at.is_some() {
            entry.row.settle_late(ending)
        } else {
            entry.row.settle(ending)
        }
        self.notices.extend([entry.changed(), entry.announce_output()]);
        self.settle(seq, now);
    }

    pub fn expire(&mut self, now: u64) {
        let lost = |seq: &Seq| self.entries[seq].producer_is_lost(now);
        for seq in self.running.iter().copied().filter(lost).collect::<Vec<_>>() {
            self.end(seq, Status::Killed, Some(PRODUCER_LOST), now);
        }
        self.finish_drains(now);
    }

    /// Refuses all further opens. Gives every listed activity, and one notice for each owner.
    pub fn close(&mut self) -> (Vec<Seq>, Vec<Notice>) {
        self.closed = true;
        let listed = || self.entries.iter().filter(|(_, entry)| entry.listed);
        let mut seen = HashSet::new();
        let firsts = listed().filter(|(_, entry)| seen.insert(&entry.row.session_id));
        let farewells = firsts.map(|(_, entry)| entry.changed()).collect();
        (listed().map(|(seq, _)| *seq).collect(), farewells)
    }
}

fn check_room(what: &'static str, count: usize, limit: usize) -> Result<(), RegistryError> {
    if count >= limit { Err(RegistryError::TooMany { what, limit }) } else { Ok(()) }
}
