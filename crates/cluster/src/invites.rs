//! Invites are notes in the rows stream, so every server hears of a revocation at once.

use async_trait::async_trait;
use porthole_core::invite::Invite;
use porthole_store::Invites;

use crate::Result;
use crate::node::Node;
use crate::note::{self, Note};

fn standing(note: Option<Note>) -> Option<Invite> {
    if let Note::Invite { invite, .. } = note? { invite } else { None }
}

#[async_trait]
impl Invites for Node {
    fn get(&self, name: &str) -> Option<Invite> {
        self.catalog.lock().invites.get(name).cloned()
    }

    async fn list(&self) -> Result<Vec<Invite>> {
        self.catch_up().await?;
        Ok(self.catalog.lock().invites.values().cloned().collect())
    }

    async fn add(&self, invite: Invite) -> Result<Invite> {
        let new = Note::Invite { name: invite.name.clone(), invite: Some(invite.clone()) };
        let change = |old| standing(old).is_none().then(|| new.clone());
        let (note, _) = self.update(&note::of_invite(&invite.name), change).await?;
        Ok(standing(note).unwrap_or(invite))
    }

    async fn revoke(&self, name: &str) -> Result<bool> {
        let mut stood = false;
        let change = |old| {
            stood = standing(old).is_some();
            stood.then(|| Note::Invite { name: name.to_owned(), invite: None })
        };
        self.update(&note::of_invite(name), change).await?;
        Ok(stood)
    }
}
