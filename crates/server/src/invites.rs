//! The invites of a server that stands alone, in its workspace's `state/invites.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use async_trait::async_trait;
use parking_lot::RwLock;
use porthole_core::RegistryError;
use porthole_core::invite::Invite;
use porthole_eventlog::files;
use porthole_store::Invites;

use crate::Settings;

type All = BTreeMap<String, Invite>;

pub struct OwnInvites {
    file: Option<PathBuf>,
    all: RwLock<All>,
    changing: tokio::sync::Mutex<()>,
}

impl OwnInvites {
    /// A file that cannot be read lets nobody in.
    pub fn open(settings: &Settings) -> Self {
        let file = settings.workspace.as_ref().map(|root| root.join("state/invites.json"));
        let all = file.as_deref().and_then(files::read_json).unwrap_or_default();
        Self { file, all: RwLock::new(all), changing: Default::default() }
    }

    /// A change holds only once it is stored, so that a restart cannot undo a revocation.
    async fn change<T>(&self, change: impl FnOnce(&mut All) -> T) -> Result<T, RegistryError> {
        let _turn = self.changing.lock().await;
        let mut all = self.all.read().clone();
        let outcome = change(&mut all);
        if let Some(file) = self.file.clone() {
            let text = files::json_line(&all);
            let write = move || {
                file.parent()
                    .map_or(Ok(()), files::create_folder)
                    .and_then(|()| files::replace(&file, text.as_bytes()))
            };
            let written = tokio::task::spawn_blocking(write).await.map_err(|it| it.to_string());
            written
                .and_then(|it| it.map_err(|it| it.to_string()))
                .map_err(RegistryError::Failed)?;
        }
        *self.all.write() = all;
        Ok(outcome)
    }
}

#[async_trait]
impl Invites for OwnInvites {
    fn get(&self, name: &str) -> Option<Invite> {
        self.all.read().get(name).cloned()
    }

    async fn list(&self) -> Result<Vec<Invite>, RegistryError> {
        Ok(self.all.read().values().cloned().collect())
    }

    async fn add(&self, invite: Invite) -> Result<Invite, RegistryError> {
        self.change(|all| all.entry(invite.name.clone()).or_insert(invite).clone()).await
    }

    async fn revoke(&self, name: &str) -> Result<bool, RegistryError> {
        self.change(|all| all.remove(name).is_some()).await
    }
}
