//! Opening an activity, and deleting one or a session.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use porthole_core::RegistryError::{self, UnknownActivity};
use porthole_core::limits::DRAIN_MS;
use porthole_core::presence::{DELETED, OWNER_DISPOSED, Presence};
use porthole_core::{Additions, Annotated, Caller, OpenSpec, Registry, Row, Scope, Write};

use crate::Result;
use crate::node::{AT_ONCE, Node};
use crate::note::{self, Activity, Gone, Note};
use crate::scribes::Scribes;

pub struct Registrar {
    node: Arc<Node>,
    scribes: Arc<Scribes>,
    /// Opens on one server take turns at the counter, so that only servers compete for it.
    counting: tokio::sync::Mutex<()>,
}

impl Registrar {
    pub fn new(node: Arc<Node>, scribes: Arc<Scribes>) -> Self {
        Self { node, scribes, counting: Default::default() }
    }

    pub async fn open(&self, spec: Annotated<OpenSpec>) -> Result<Row> {
        spec.check()?;
        let Annotated { value: spec, additions } = spec;
        if let Some(session) = &spec.session {
            self.node.roster.add_owner(session, &Scope::global())?;
        }
        let key = spec.key.clone().unwrap_or_else(|| self.node.host.new_key()).to_ascii_lowercase();
        let subject = note::of_activity(&key);
        let is_free = |record: &Option<Note>| {
            matches!(record, None | Some(Note::Gone(Gone { disposed: false, purge_at: None, .. })))
        };
        let (mut record, _) = self.node.update(&subject, |_| None).await?;
        if is_free(&record) {
            let new = Note::Activity(Box::new(self.create(&spec, additions, &key).await?));
            (record, _) =
                self.node.update(&subject, |old| is_free(&old).then(|| new.clone())).await?;
            if let Some(Note::Activity(created)) = record.take_if(|record| *record == new) {
                self.scribes.of(&key).begin(&created);
                return Ok(created.row);
            }
        }
        match record {
            Some(Note::Activity(it)) if it.row.session_id == spec.session => {
                self.scribes.reopen(*it).await
            }
            Some(Note::Activity(_)) => Err(RegistryError::KeyInUse),
            _ => Err(RegistryError::KeyDisposed),
        }
    }

    async fn create(&self, spec: &OpenSpec, additions: Additions, key: &str) -> Result<Activity> {
        self.node.roster.check_room_for(spec)?;
        let (kind, mut number) = (&spec.kind, 0);
        let count = |record| {
            number = if let Some(Note::Kind { last, .. }) = record { last + 1 } else { 1 };
            Some(Note::Kind { kind: kind.clone(), last: number })
        };
        let turn = self.counting.lock().await;
        let (_, opened) = self.node.nats.rows.update(&note::of_kind(kind), count).await?;
        drop(turn);
        let now = self.node.host.now();
        Ok(Activity {
            row: Row::opened(spec.clone(), key.to_owned(), number, now),
            additions,
            opened,
            size: spec.size,
            holders: BTreeSet::new(),
            presence: Presence::new(spec.lease_ms, self.node.grace_ms.max(DRAIN_MS), now),
            stored: 0,
            dropped: 0,
            indexed: 0,
        })
    }

    /// Ends an activity, and deletes its row and its output.
    pub async fn erase(&self, key: &str) -> Result<()> {
        self.node.catch_up().await?;
        match self.scribes.write(key, Write::killed(DELETED)).await {
            Ok(_) | Err(UnknownActivity(_)) => {}
            Err(error) => return Err(error),
        }
        self.node.delete(key, true, self.node.host.now()).await?;
        self.node.nats.output.purge(&crate::entry::subject(key, ">"), None).await
    }

    /// Ends what runs in a session, takes the session off every roster, and deletes its rows.
    pub async fn dispose(&self, session: &str) -> Result<bool> {
        self.node.catch_up().await?;
        let members = |before: u64| -> Vec<_> {
            let catalog = self.node.catalog.lock();
            let is_member = |it: &&Activity| {
                it.row.session_id.as_deref() == Some(session) && it.opened < before
            };
            catalog.activities.values().filter(is_member).map(|it| it.row.key.clone()).collect()
        };
        let kill = |key: String| async move {
            match self.scribes.write(&key, Write::killed(OWNER_DISPOSED)).await {
                Ok(_) | Err(UnknownActivity(_)) => Ok(key),
                Err(error) => Err(error),
            }
        };
        let killed = stream::iter(members(u64::MAX)).map(kill).buffer_unordered(AT_ONCE);
        let is_live = !self.node.roster.sessions(&Caller::owner(session)).is_empty();
        if killed.try_collect::<Vec<_>>().await?.is_empty() && !is_live {
            return Ok(false);
        }
        let seq = self.node.describe(session, None).await?;
        // Attached viewers get the last of the output before it goes.
        let purge_at = self.node.host.now() + DRAIN_MS;
        let delete = |key| async move { self.node.delete(&kill(key).await?, true, purge_at).await };
        stream::iter(members(seq))
            .map(delete)
            .buffer_unordered(AT_ONCE)
            .try_collect::<()>()
            .await?;
        Ok(true)
    }
}
