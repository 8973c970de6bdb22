//! Where a program's activities go, and what is kept out of them.

use std::fs::File;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, io};

use parking_lot::Mutex;
use porthole_core::limits::{MAX_DETAIL_BYTES, clip};
use porthole_core::mask::Secrets;
use porthole_core::{Annotated, Handle, OpenSpec, Opener, Row};

use crate::{Address, Afterwards, ConnectError, Mirror, Spool, Uplink};

/// Opens activities. Clones share one connection. The default mirrors nothing.
///
/// When the last clone and the last of its mirrors are dropped, it calls
/// [`finish`](Self::finish). A program that exits without dropping them calls that itself.
#[derive(Clone, Default)]
pub struct Producer {
    link: Option<Arc<Link>>,
    secrets: Secrets,
    redact: Vec<String>,
    session: Option<String>,
}

struct Link {
    uplink: Uplink,
    state: Mutex<LinkState>,
}

#[derive(Default)]
struct LinkState {
    /// Why an activity could not even be opened in this process.
    refusal: Option<ConnectError>,
    /// An activity has been opened since the last `finish`.
    unfinished: bool,
}

impl Producer {
    /// Mirrors to the server that the `porthole` command would use, in `PORTHOLE_SESSION`.
    pub fn discover() -> Self {
        Self::over(Uplink::discover()).in_session(env::var("PORTHOLE_SESSION").unwrap_or_default())
    }

    /// Mirrors to the server of `workspace`, or the one that `PORTHOLE_URL` names.
    pub fn in_workspace(workspace: impl Into<PathBuf>) -> Self {
        Self::over(Uplink::in_workspace(workspace))
    }

    /// The same, and what the server cannot take in time goes to the workspace's [`Spool`].
    pub fn spooling(workspace: impl Into<PathBuf>, afterwards: Afterwards) -> Self {
        Self::over(Uplink::spooling(workspace, afterwards))
    }

    /// The spool of a producer that is [`spooling`](Self::spooling) for a courier.
    pub fn spool_for_courier(&self) -> Option<&Spool> {
        let uplink = &self.link.as_ref()?.uplink;
        uplink.spool().filter(|_| uplink.afterwards == Some(Afterwards::Courier))
    }

    /// Mirrors to this server.
    pub fn to_server(address: Address) -> Self {
        Self::over(Uplink::to(address))
    }

    /// Mirrors to a registry in this process. A session must be live there before it is used.
    pub fn to_registry(registry: Arc<dyn Opener>) -> Self {
        Self::over(Uplink::to_registry(registry))
    }

    fn over(uplink: Uplink) -> Self {
        let link = Some(Arc::new(Link { uplink, state: Mutex::default() }));
        Self { link, ..Self::default() }.redacting(&[])
    }

    /// Gives its activities to this session, unless they name another. An empty id is none.
    pub fn in_session(self, id: impl Into<String>) -> Self {
        Self { session: Some(id.into()).filter(|id| !id.is_empty()), ..self }
    }

    /// Masks the values of these environment variables, beside those named like secrets.
    pub fn redacting(self, variables: &[String]) -> Self {
        let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
        let environment = env::vars_os().map(|(name, value)| (text(name), text(value)));
        Self { redact: variables.to_vec(), ..self }
            .masking(Secrets::from_environment(environment, variables))
    }

    /// Masks these secrets, instead of the environment's.
    pub fn masking(self, secrets: Secrets) -> Self {
        Self { secrets, ..self }
    }

    /// `text` with this producer's secrets masked.
    pub fn mask(&self, text: &str) -> String {
        self.secrets.mask(text)
    }

    /// Opens an activity, such as `("build", "Compile the assets")`.
    pub fn open(&self, kind: &str, label: &str) -> Mirror {
        self.open_with(OpenSpec::new(kind, label))
    }

    /// Opens an activity with a correlation, a key or a size. If it is refused, the mirror does
    /// nothing, and [`finish`](Self::finish) says why.
    pub fn open_with(&self, spec: OpenSpec) -> Mirror {
        self.open_annotated(spec.into())
    }

    /// The same, with additions to its row.
    pub fn open_annotated(&self, spec: Annotated<OpenSpec>) -> Mirror {
        let Annotated { value: mut spec, mut additions } = spec;
        let Some(link) = &self.link else { return Mirror::default() };
        spec.label = self.secrets.mask(&spec.label);
        additions.place = additions
            .place
            .map(|it| it.map(|text| clip(&self.secrets.mask(text), MAX_DETAIL_BYTES)));
        spec.detail = spec.detail.map(|detail| self.secrets.mask(&detail));
        spec.session = spec.session.or_else(|| self.session.clone());
        match link.uplink.open_annotated(Annotated { value: spec, additions }) {
            Ok(activity) => {
                link.state.lock().unfinished = true;
                Mirror::new(activity, self.secrets.clone(), self.clone())
            }
            Err(error) => {
                tracing::warn!("an activity is not mirrored: {error}");
                link.state.lock().refusal = Some(ConnectError::Invalid(error));
                Mirror::default()
            }
        }
    }

    /// Opens an activity whose text is masked already, and is stored just as it is written.
    pub fn open_masked(&self, mut spec: Annotated<OpenSpec>) -> Option<Handle> {
        spec.value.session = spec.value.session.or_else(|| self.session.clone());
        self.uplink()?.open_annotated(spec).ok()
    }

    /// For a writer whose source can wait: waits while an activity that has come to `total` is far
    /// ahead of a server or a spool that is taking it.
    pub fn keep_pace(&self, key: &str, total: u64) {
        if let Some(uplink) = self.uplink() {
            uplink.wait_for_server(key, total);
            uplink.wait_for_spool(key, total);
        }
    }

    /// Whether the server has taken or refused all of the activity with this key.
    pub fn has_delivered(&self, key: &str) -> bool {
        self.uplink().is_none_or(|uplink| uplink.has_delivered(key))
    }

    /// Its spool, if it is [`spooling`](Self::spooling).
    pub fn spool(&self) -> Option<&Spool> {
        self.uplink()?.spool()
    }

    /// Says that the server cannot answer, so that [`finish`](Self::finish) hardly waits for it.
    pub fn expect_no_answer(&self) {
        self.uplink().into_iter().for_each(Uplink::expect_no_answer);
    }

    /// Stands in for a server to another producer on `socket`, until that closes. Its activities,
    /// which it has masked itself, become this one's.
    pub fn stand_in(&self, socket: UnixStream) -> io::Result<()> {
        self.uplink().map_or(Ok(()), |uplink| uplink.stand_in(socket))
    }

    pub(crate) fn uplink(&self) -> Option<&Uplink> {
        Some(&self.link.as_ref()?.uplink)
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub(crate) fn redacted(&self) -> &[String] {
        &self.redact
    }

    pub(crate) fn set_aside(&self, key: &str) -> Option<(Annotated<Row>, Arc<File>)> {
        self.uplink()?.set_aside(key)
    }

    pub(crate) fn abdicate(&self) {
        self.uplink().into_iter().for_each(Uplink::close);
    }

    pub(crate) fn resume(&self, row: Annotated<Row>, lock: File) -> io::Result<Mirror> {
        let uplink = self.uplink().ok_or(io::ErrorKind::Unsupported)?;
        let activity = uplink.resume(row, lock).map_err(io::Error::other)?;
        Ok(Mirror::new(activity, self.secrets.clone(), self.clone()))
    }

    /// Whether nothing is left to deliver, for a program that can wait longer than
    /// [`finish`](Self::finish) does.
    pub fn is_delivered(&self) -> bool {
        self.link.as_ref().is_none_or(|link| link.uplink.is_delivered())
    }

    /// Puts what is not delivered in the spool, and says whether that could be done.
    pub fn spool_now(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.uplink.spool_now())
    }

    /// Waits briefly for everything to be delivered, as [`Uplink::finish`] does, and says why if
    /// it was not.
    pub fn finish(&self) -> Result<(), ConnectError> {
        let Some(link) = &self.link else { return Ok(()) };
        let LinkState { refusal, .. } = std::mem::take(&mut *link.state.lock());
        let delivered = link.uplink.finish();
        refusal.map_or(delivered, Err)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if self.state.get_mut().unfinished
            && let Err(fault) = self.uplink.finish()
        {
            tracing::warn!("an activity is not mirrored: {fault}");
        }
    }
}
