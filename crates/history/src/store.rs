//! History as the server's [`Store`]: the disk's work, kept off the runtime's threads.

use std::path::Path;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use porthole_core::RegistryError::{ForeignActivity, UnknownActivity};
use porthole_core::{
    Additions, Annotated, Caller, Config, Dates, Host, MemoryRegistry, OpenSpec, Registry,
    RegistryError, Row, Source, Write,
};
use porthole_store::{Caps, Checkpoint, Health, Search, Store};
use tokio::runtime::{Handle, RuntimeFlavor};

use crate::archive::{Archive, Listed};
use crate::blocking::blocking;
use crate::condition::Condition;
use crate::disk::{Disk, Worker};
use crate::source::{Kept, Top};
use crate::text::StoredText;
use crate::{Error, expiry, indexer, packer, restore};

type Result<T, E = RegistryError> = std::result::Result<T, E>;

/// Activities that outlast the ring and the process. Only one process may have a folder open.
pub struct History {
    archive: Arc<Archive>,
    roster: Arc<dyn Registry>,
}

impl History {
    /// Opens or makes the history in `folder`, and lists what it holds. Activities that were
    /// running wait `producer_grace` for their producers to come back.
    pub fn open(
        folder: &Path,
        caps: Caps,
        retention: Config,
        producer_grace: Duration,
        host: Arc<dyn Host>,
    ) -> Result<Self, Error> {
        let (condition, per_session) = (Arc::<Condition>::default(), retention.settled_rows);
        let disk = Disk {
            rows: Mutex::new(restore::open_rows(folder, &condition)?),
            root: folder.to_owned(),
            caps,
            condition,
            janitor: Worker::default(),
            indexer: Worker::default(),
            packer: Worker::default(),
            unpacked: Mutex::default(),
            settled_files: Mutex::default(),
        };
        let registry =
            MemoryRegistry::new(Config { kept_elsewhere: true, ..retention }, host.clone());
        let (live, turn) = Default::default();
        let archive = Arc::new(Archive { disk, host, registry, live, turn });
        restore::fill_roster(&archive, per_session, producer_grace.as_millis() as u64)?;
        // Before anyone is served, so that nothing past its age is shown once more.
        archive.disk.condition.note(expiry::expire(&archive));
        let workers: [(_, _, fn(_)); 3] = [
            ("janitor", &archive.disk.janitor, expiry::run),
            ("indexer", &archive.disk.indexer, indexer::run),
            ("packer", &archive.disk.packer, packer::run),
        ];
        for (name, worker, run) in workers {
            let weak = Arc::downgrade(&archive);
            let thread = std::thread::Builder::new().name(name.into()).spawn(move || run(weak))?;
            worker.0.get_or_init(|| thread.thread().clone());
        }
        Ok(Self { roster: Arc::new(archive.registry.clone()), archive })
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Archive) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // In place where that is possible: on a busy machine, waiting for another thread and then
        // for this one again takes longer than a write does.
        if Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread {
            return tokio::task::block_in_place(|| job(&self.archive));
        }
        let archive = self.archive.clone();
        blocking(move || job(&archive)).await?
    }

    async fn unlisted(&self, name: &str, caller: &Caller) -> Result<Row> {
        let wanted = name.to_owned();
        match self.on_disk(move |archive| archive.unlisted(&wanted)).await? {
            Some(row) if caller.may_see(row.session_id.as_deref()) => Ok(row),
            Some(_) => Err(ForeignActivity(name.to_owned())),
            None => Err(UnknownActivity(name.to_owned())),
        }
    }
}

#[async_trait]
impl Store for History {
    fn registry(&self) -> &Arc<dyn Registry> {
        &self.roster
    }

    async fn open(&self, spec: OpenSpec) -> Result<Row> {
        self.open_annotated(spec.into()).await
    }

    async fn open_annotated(&self, spec: Annotated<OpenSpec>) -> Result<Row> {
        self.on_disk(move |archive| archive.open(spec)).await
    }

    async fn additions(&self, key: &str) -> Additions {
        if self.roster.get(key, &Caller::Everyone).is_ok() {
            return self.roster.additions(key);
        }
        let key = key.to_owned();
        self.on_disk(move |archive| Ok(archive.additions(&key))).await.unwrap_or_default()
    }

    async fn annotate(&self, key: &str, news: Additions) -> Result<()> {
        let listed =
            self.roster.handle(key, &Caller::Everyone).inspect(|it| it.annotate(news.clone()));
        // A running activity's row is stored within a second, and at its end.
        if listed.is_ok()
            && self.roster.get(key, &Caller::Everyone).is_ok_and(|row| row.finished_at.is_none())
        {
            return Ok(());
        }
        let key = key.to_owned();
        self.on_disk(move |archive| archive.amend(&key, news)).await
    }

    async fn runs_like(&self, row: &Annotated<Row>, caller: &Caller) -> Result<Vec<Row>> {
        let (row, caller) = (row.clone(), caller.clone());
        self.on_disk(move |archive| archive.runs_like(&row, &caller)).await
    }

    async fn turns(&self, session: &str, since: u64) -> Result<Vec<Annotated<Row>>> {
        let session = session.to_owned();
        self.on_disk(move |archive| archive.turns(&session, since)).await
    }

    async fn write(&self, key: &str, write: Write) -> Result<Row> {
        self.write_dated(key, write, Dates::default()).await
    }

    async fn write_dated(&self, key: &str, write: Write, dates: Dates) -> Result<Row> {
        let is_listed = self.roster.get(key, &Caller::Everyone).is_ok();
        let live = self.archive.live.lock().get(key).filter(|_| is_listed).cloned();
        let key = key.to_owned();
        let written = self.on_disk(move |archive| {
            // Being listed and being live differ while it is opened or deleted, and both hold the turn.
            let live = live.or_else(|| {
                let _turn = archive.turn.lock();
                archive.live.lock().get(&key).cloned()
            });
            let row = live.as_ref().map(|live| live.write(&archive.disk, &write, &dates));
            live.iter().for_each(|live| archive.retire(live));
            Ok(row.ok_or(key))
        });
        match written.await? {
            Ok(row) => Ok(row),
            Err(key) => self.find(&key, &Caller::Everyone).await,
        }
    }

    async fn find(&self, name: &str, caller: &Caller) -> Result<Row> {
        match self.roster.get(name, caller) {
            Err(UnknownActivity(_)) => self.unlisted(name, caller).await,
            listed => listed,
        }
    }

    async fn attach(&self, name: &str, caller: &Caller, waker: Waker) -> Result<Box<dyn Source>> {
        let listed = || {
            let ring = self.archive.registry.reader(name, caller, waker.clone());
            ring.map(|ring| (ring.row().key, Top::Listed(ring)))
        };
        let (key, top) = match listed() {
            Err(UnknownActivity(_)) => match self.unlisted(name, caller).await? {
                // It has opened since the first look, and only its ring will tell of new output.
                row if row.finished_at.is_none() => listed()?,
                row => (row.key.clone(), Top::Unlisted(Box::new(row))),
            },
            listed => listed?,
        };
        Ok(Box::new(Kept { top, disk: Arc::new(Mutex::new(self.archive.disk.reader(&key))) }))
    }

    async fn search(&self, search: Search) -> Result<Vec<Row>> {
        let found = self.on_disk(move |archive| archive.search(&search, false)).await?;
        Ok(found.into_iter().map(|(row, _)| row.value).collect())
    }

    async fn kept(&self, search: Search) -> Result<Vec<porthole_store::Kept>> {
        let with_text = |(row, pages): Listed| {
            let (archive, key, total) =
                (self.archive.clone(), row.value.key.clone(), row.value.output_total);
            let mut kept = porthole_store::Kept::from(row);
            kept.text = pages.map(|pages| Arc::new(StoredText { archive, key, total, pages }) as _);
            kept
        };
        Ok(self
            .on_disk(move |archive| archive.search(&search, true))
            .await?
            .into_iter()
            .map(with_text)
            .collect())
    }

    async fn checkpoint(&self, key: &str, before: u64) -> Option<Checkpoint> {
        let (archive, key) = (self.archive.clone(), key.to_owned());
        blocking(move || indexer::checkpoint(&archive.disk, &key, before)).await.ok()?
    }

    async fn rename(&self, session: &str, title: &str) -> Result<()> {
        let (session, title) = (session.to_owned(), title.to_owned());
        self.on_disk(move |archive| archive.rename(&session, &title)).await
    }

    async fn dispose(&self, session: &str) -> Result<bool> {
        let session = session.to_owned();
        self.on_disk(move |archive| archive.dispose(&session)).await
    }

    async fn erase(&self, key: &str) -> Result<()> {
        let key = key.to_owned();
        self.on_disk(move |archive| archive.erase(&key)).await
    }

    fn health(&self) -> Health {
        self.archive.disk.condition.health()
    }

    async fn close(&self) {
        let archive = self.archive.clone();
        let _ = blocking(move || {
            for live in archive.all_live() {
                archive.sync(&live);
            }
            archive.disk.condition.note(archive.disk.rows.lock().flush());
        })
        .await;
    }
}
