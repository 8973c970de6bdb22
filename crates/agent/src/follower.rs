//! Mirrors one shell command of an agent, from a process that nothing waits for.

mod progress;

use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::Result;
use parking_lot::Mutex;
use porthole_core::signal::Exit;
use porthole_job::delivery;
use porthole_producer::{
    ConnectError, Correlation, FollowedFile, Mirror, OffsetReader, OpenSpec, Pump, Slice, Status,
};
use porthole_workspace::Workspace;

use self::progress::Progress;
use crate::sessions::{ShellCall, has_ended, secrets};

/// The longest that new output, or the command's end, goes unnoticed.
const LONGEST_WAIT: Duration = Duration::from_millis(40);
/// How long the agent gets to tell the exit code, once the process has gone. It tells none after Esc;
/// for a background job it may wait for the agent's next step.
const EXIT_WAIT: Duration = Duration::from_secs(5);
const BACKGROUND_EXIT_WAIT: Duration = Duration::from_secs(600);
/// How long a server that should be there gets to take the output of a command that has ended.
const DELIVERY_WAIT: Duration = Duration::from_secs(60);
/// After this long, the spool takes it instead, if it can.
const SPOOL_WAIT: Duration = Duration::from_secs(1);

/// Parts a background command's output from a last line in which its agent says how it ended.
type SplitTrailer = fn(&[u8]) -> Option<(&[u8], Exit)>;

/// Where a command's output is.
pub enum Source {
    File(File),
    /// Between two parts, some is missing.
    Parts(Vec<String>),
}

pub struct Follower {
    pub call: ShellCall,
    /// `None` if only the agent can say when it ends.
    pub pid: Option<i32>,
    /// When it began, if that is not now.
    pub started_at: Option<u64>,
    pub split_trailer: SplitTrailer,
}

impl Follower {
    /// Mirrors the output, and settles the activity.
    pub fn show(self, source: Source, workspace: &Workspace) -> Result<()> {
        let Self { call, pid, started_at, split_trailer } = self;
        let job_id = call.job.clone().filter(|_| call.background);
        let label = if call.command.trim().is_empty() { "bash" } else { &call.command };
        let producer = delivery::detached_producer(workspace.root()).in_session(call.session());
        let spec = OpenSpec {
            correlation: Some(Correlation { call_id: Some(call.id.clone()), job_id }),
            started_at,
            key: call.activity.clone(),
            ..OpenSpec::new("bash", label)
        };
        let mirror = producer.open_annotated(porthole_job::placed(spec, call.folder().as_deref()));
        pid.into_iter().for_each(|pid| porthole_job::watch_vitals(pid, &mirror));
        let progress = Progress::new(secrets());
        let watch = Arc::new(Mutex::new(Watch { pid, call, progress, ended: None }));
        let mut pump = Pump::new(&mirror).every(LONGEST_WAIT);
        match source {
            Source::File(file) => {
                pump = pump.source(Output {
                    file: FollowedFile::of(file),
                    watch: watch.clone(),
                    split_trailer,
                })
            }
            Source::Parts(parts) => parts.iter().enumerate().for_each(|(index, part)| {
                if index > 0 {
                    mirror.lost(None, None);
                }
                mirror.output(None, part.as_bytes());
            }),
        }
        let pumped = pump.run(|rest| {
            thread::sleep(rest);
            watch.lock().is_over(&mirror)
        });
        match (pumped, watch.lock().call.exit.take()) {
            (Err(error), _) => mirror.end(Status::Killed, Some(&format!("output lost: {error}"))),
            (_, exit) => {
                let (status, detail) = exit.unwrap_or(Exit::Untold).ending();
                mirror.end(status, Some(&detail));
            }
        }
        if !matches!(workspace.server(), Err(ConnectError::NoServer | ConnectError::BadAddress(_)))
        {
            // Nobody waits for this process, so with no spool it can outwait a short outage.
            let began = Instant::now();
            while !producer.is_delivered()
                && began.elapsed() < DELIVERY_WAIT
                && workspace.root().exists()
                && (began.elapsed() < SPOOL_WAIT || !producer.spool_now())
            {
                thread::sleep(LONGEST_WAIT);
            }
        }
        Ok(delivery::finish(&producer)?)
    }
}

/// What is known of the command, from its process and from the hooks.
struct Watch {
    pid: Option<i32>,
    call: ShellCall,
    progress: Progress,
    /// When its process was first found to have gone.
    ended: Option<Instant>,
}

impl Watch {
    fn look(&mut self) {
        let is_told = self.call.exit.is_some() || self.call.orphaned;
        if self.ended.is_none() && self.pid.map_or(is_told, has_ended) {
            self.ended = Some(Instant::now());
        }
        if self.call.exit.is_none() {
            self.call.refresh();
        }
    }

    fn is_over(&mut self, mirror: &Mirror) -> bool {
        self.look();
        if self.call.background
            && let Some(line) = self.progress.due()
        {
            mirror.set_detail(&line);
        }
        let may_be_told = self.call.background && !self.call.orphaned;
        let patience = if may_be_told { BACKGROUND_EXIT_WAIT } else { EXIT_WAIT };
        match (&self.call.exit, self.ended) {
            // A command may outlive the turn that was cut short, in the background.
            (Some(Exit::Stopped(_)), None) => false,
            (Some(_), _) => true,
            (None, ended) => ended.is_some_and(|when| when.elapsed() > patience),
        }
    }
}

/// The command's output, less the line with which the agent closes a background job's file.
struct Output {
    file: FollowedFile,
    watch: Arc<Mutex<Watch>>,
    split_trailer: SplitTrailer,
}

impl OffsetReader for Output {
    fn read(&mut self, offset: u64) -> io::Result<Slice> {
        let mut slice = self.file.read(offset)?;
        let mut watch = self.watch.lock();
        if let Some((output, exit)) = (self.split_trailer)(&slice.bytes) {
            watch.look();
            if watch.call.background && (watch.ended.is_some() || watch.pid.is_none()) {
                watch.call.exit = Some(exit);
                slice.bytes.truncate(output.len());
            }
        }
        watch.progress.push(&slice.bytes);
        Ok(slice)
    }

    fn seal(&mut self) {
        self.file.seal();
    }
}
