//! What the commands that mirror have in common: their flags, and how they report a fault.

use std::fmt::Display;
use std::io::{self, IsTerminal};

use porthole_job::{Inlet, Sequel, delivery};
use porthole_producer::{ConnectError, Correlation, Mirror, OpenSpec, Producer};

use crate::console::warn;
use porthole_workspace::{ServerLock, Workspace};

#[derive(clap::Args)]
pub struct MirrorArgs {
    /// The session that owns the activity
    #[arg(long, value_name = "S", env = "PORTHOLE_SESSION", hide_env_values = true)]
    session: Option<String>,
    /// What people see in the roster
    #[arg(long, value_name = "L", allow_hyphen_values = true)]
    label: Option<String>,
    /// What sort of work it is; the id becomes K-1, K-2, …
    #[arg(long, value_name = "K")]
    kind: Option<String>,
    /// The tool call that started it, for a host page to find it by
    #[arg(long, value_name = "C")]
    call_id: Option<String>,
    /// The background job that it is, likewise
    #[arg(long, value_name = "J")]
    job_id: Option<String>,
    /// Also mask the value of this environment variable
    #[arg(long, value_name = "VAR", value_delimiter = ',')]
    redact: Vec<String>,
}

impl MirrorArgs {
    /// Starts the uplink's thread.
    pub fn producer(&self, workspace: &Workspace) -> Producer {
        let producer = delivery::producer(workspace.root());
        let producer = producer.in_session(self.session.clone().unwrap_or_default());
        if self.redact.is_empty() { producer } else { producer.redacting(&self.redact) }
    }

    /// The activity that the flags describe, with this kind and label where they give none. An
    /// empty flag, as from an unset shell variable, is none.
    pub fn spec(&self, kind: &str, label: &str) -> OpenSpec {
        let given = |flag: &Option<String>| flag.clone().filter(|text| !text.is_empty());
        let ids = Correlation { call_id: given(&self.call_id), job_id: given(&self.job_id) };
        let label = if label.is_empty() { kind } else { label };
        OpenSpec {
            correlation: Some(ids).filter(|ids| *ids != Correlation::default()),
            ..OpenSpec::new(
                given(&self.kind).unwrap_or_else(|| kind.into()),
                given(&self.label).unwrap_or_else(|| label.into()),
            )
        }
    }

    pub fn open(&self, kind: &str, label: &str, workspace: &Workspace) -> (Producer, Mirror) {
        let producer = self.producer(workspace);
        let folder = std::env::current_dir().ok();
        let mirror = producer
            .open_annotated(porthole_job::placed(self.spec(kind, label), folder.as_deref()));
        (producer, mirror)
    }

    /// Where the output of a job's children goes once the job has ended.
    pub fn sequel(
        &self,
        kind: &str,
        label: &str,
        producer: &Producer,
        workspace: &Workspace,
    ) -> Sequel {
        let OpenSpec { kind, label, .. } = self.spec(kind, label);
        let session = self.session.clone().filter(|id| !id.is_empty());
        let spec = OpenSpec { session, ..OpenSpec::new(kind, producer.mask(&label)) };
        let workspace = std::path::absolute(workspace.root()).unwrap_or_default();
        Sequel { workspace, spec, redact: self.redact.clone() }
    }

    /// The same as `open` for a command that reads a job's pipe, which would break if the command ran short
    /// and died. With no room to watch, the mirror does nothing.
    pub fn open_if_room(
        &self,
        kind: &str,
        label: &str,
        workspace: &Workspace,
    ) -> (Producer, Mirror) {
        let room = porthole_job::check_headroom().map_err(report);
        room.map(|()| self.open(kind, label, workspace)).unwrap_or_default()
    }
}

/// Tells a person of a fault in watching, in one line. A program that reads stderr is not told.
pub fn report(fault: impl Display) {
    tell_person(format!("not fully mirrored: {fault}"));
}

fn tell_person(message: String) {
    if io::stderr().is_terminal() {
        say(message.replace(char::is_control, " "));
    }
}

/// One line on stderr, marked as Porthole's, since the job writes there too.
pub fn say(message: impl Display) {
    warn(format_args!("porthole: {message}"));
}

/// Gives the server its brief chance to take the rest, and leaves what it does not to a courier.
pub fn finish(producer: &Producer) {
    let workspace = producer.spool().map(|spool| Workspace::at(spool.workspace().into()));
    if workspace.is_some_and(|workspace| ServerLock::is_holder_stopped(&workspace)) {
        producer.expect_no_answer();
    }
    match delivery::finish(producer) {
        // It is on its way, and there is nothing for anyone to do.
        Err(ConnectError::Spooled(cause)) if *cause == ConnectError::Stalled => {}
        Err(ConnectError::Spooled(cause)) => tell_person(format!("kept for later: {cause}")),
        finished => finished.unwrap_or_else(report),
    }
}

/// The same for output that has come through an inlet, after its ending.
pub fn finish_through(inlet: &Inlet, producer: &Producer) {
    if !delivery::drain(inlet, producer) {
        finish(producer);
    }
}
