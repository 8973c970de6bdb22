//! `porthole hook`: what an agent's host runs around each tool call.
//!
//! The host reads this program's output and exit status as orders for the agent, and waits for
//! it. So on every path it prints nothing, exits 0, and does so soon.

use std::io::{self, BufRead, IsTerminal, Read};
use std::os::unix::process::CommandExt;
use std::process::{self, ExitCode};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, panic, thread};

use porthole_agent::deferral::Call;
use porthole_agent::forwarder;
use porthole_agent::hosts::{Adapter, Wanted, claude, codex, gemini, opencode, tender};
use porthole_agent::sessions::secrets;
use porthole_agent::turns::{OpenTranscript, reporter};
use porthole_eventlog::now;
use porthole_workspace::Workspace;

/// Input beyond this is not understood, and gives no event.
const INPUT_BYTES: u64 = 64 * 1024 * 1024;
/// How long a host may take to begin its input.
const INPUT_WAIT: Duration = Duration::from_millis(500);
/// A call that has taken this long to write, on a machine that is far too busy, is deferred.
const LONGEST_WRITE: Duration = Duration::from_secs(2);
/// The journal survives a writer that stops at any point, so the hook may simply leave.
const LONGEST_RUN: Duration = Duration::from_secs(3);

/// The agent hook: reads a tool call as JSON on stdin, prints nothing, always exits 0
#[derive(Clone, clap::Args)]
#[command(after_help = r#"`porthole hooks install` has an agent run this.

Example:
  echo '{"hook_event_name": "UserPromptSubmit", "session_id": "s1", "cwd": "/src/shop",
         "prompt": "Fix the build"}' | porthole hook --agent claude"#)]
pub struct Args {
    /// The agent that calls. Without it, the hook narrates the work on the workspace's task files
    #[arg(long, value_name = "NAME", value_enum, ignore_case = true, group = "sessions")]
    agent: Option<Agent>,
    /// Keep no whole prompts, narration, diffs or answers
    #[arg(long)]
    no_detail: bool,
    /// Keep no command's output
    #[arg(long, hide = true)]
    no_output: bool,
    /// The same as --agent claude --no-detail
    #[arg(long, group = "sessions")]
    prompts: bool,
    /// If a shell command's output could not be shown live, show it when the command ends
    #[arg(long, requires = "sessions")]
    late_output: bool,
    /// What events call the agent, unless $AGENT_DISPLAY_NAME is set [default: "Your agent"]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    agent_name: Option<String>,
    /// From the shell prefix: stdin is where this process's output goes
    #[arg(long, hide = true, value_name = "PID")]
    tap: Option<i32>,
    /// Be the follower of this process's output, which is stdin
    #[arg(long, hide = true, value_name = "PID")]
    follow: Option<i32>,
    /// What the host calls that process, should it go to the background
    #[arg(long, hide = true)]
    job: Option<String>,
    /// Be the follower of the output that the hook's input, which is stdin, reports
    #[arg(long, hide = true)]
    reported: bool,
    /// Be the reporter of this session's turns
    #[arg(long, hide = true, value_name = "SESSION")]
    report: Option<String>,
    /// Be the tender of this session
    #[arg(long, hide = true, value_name = "SESSION")]
    tend: Option<String>,
    /// The agent's process, for a call that had to wait
    #[arg(long, hide = true, value_name = "PID")]
    caller: Option<i32>,
    /// Be the forwarder of events to $PORTHOLE_URL
    #[arg(long, hide = true)]
    forward: bool,
    /// Be the process that writes a call of this time, which had to wait
    #[arg(long, hide = true, requires = "place")]
    made_at: Option<f64>,
    /// Its place among the calls that wait
    #[arg(long, hide = true)]
    place: Option<f64>,
}

/// The agents that have a hook.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Agent {
    /// Claude Code
    Claude,
    /// Codex CLI
    Codex,
    /// Gemini CLI
    Gemini,
    /// OpenCode
    Opencode,
}

impl Agent {
    pub fn name(self) -> &'static str {
        self.adapter().map_or("Claude Code", |adapter| adapter.name)
    }

    /// Whether this machine has it.
    pub fn is_found(self) -> bool {
        self.adapter().map_or_else(claude::install::is_found, Adapter::is_found)
    }

    /// `None` for Claude Code, which has a way of its own.
    pub fn adapter(self) -> Option<&'static Adapter> {
        match self {
            Self::Claude => None,
            Self::Codex => Some(&codex::ADAPTER),
            Self::Gemini => Some(&gemini::ADAPTER),
            Self::Opencode => Some(&opencode::ADAPTER),
        }
    }
}

pub fn run(args: Args, workspace: &Workspace) -> anyhow::Result<ExitCode> {
    // There is nobody to tell of a failure but the agent.
    let _ = match args {
        Args { follow: Some(pid), job, .. } => claude::follow(pid, job, workspace),
        Args { reported: true, .. } => claude::follow_report(workspace),
        Args { report: Some(session), agent, .. } => {
            reporter::run(
                workspace,
                &session,
                (agent == Some(Agent::Claude)).then_some(claude::read_transcript as OpenTranscript),
            );
            Ok(())
        }
        Args { tend: Some(session), agent, .. } => {
            agent
                .and_then(Agent::adapter)
                .iter()
                .for_each(|it| tender::run(workspace, it, &session));
            Ok(())
        }
        // Its plugin keeps one process, and does not wait for it.
        Args { agent: Some(Agent::Opencode), .. } => {
            panic::set_hook(Box::new(|_| process::exit(0)));
            opencode::listen(workspace, io::BufReader::new(io::stdin()), args.wanted());
            Ok(())
        }
        Args { forward: true, .. } => forwarder::run(workspace),
        Args { tap: Some(pid), .. } => {
            end_quietly_and_soon();
            claude::tap(pid, workspace)
        }
        Args { made_at: Some(at), place: Some(place), .. } => {
            let (call, input) = (args.call(workspace, at), read_input());
            Ok(call.retry(place, || args.narrate(&input, at, workspace))?)
        }
        args => take_call(args, workspace),
    };
    Ok(ExitCode::SUCCESS)
}

/// Writes the call that the agent is making, or else defers it.
fn take_call(mut args: Args, workspace: &Workspace) -> anyhow::Result<()> {
    args.caller = match args.agent {
        Some(Agent::Codex) => codex::process_id(),
        Some(Agent::Gemini) => gemini::process_id(),
        _ => claude::process_id(),
    };
    if args.agent == Some(Agent::Codex) {
        start_again_with(codex::environment(workspace, args.caller));
    }
    let (call, input) = (args.call(workspace, now()), take_input());
    let (finished, is_finished) = mpsc::channel();
    thread::scope(|scope| {
        if call.count_waiting() == 0 {
            let write = || {
                finished
                    .send(!args.narrate(&input, call.at, workspace).is_err_and(|it| it.may_pass()))
            };
            // Writing a call twice is harmless, so the thread may be left at any point.
            thread::Builder::new().spawn_scoped(scope, write)?;
            if is_finished.recv_timeout(LONGEST_WRITE) == Ok(true) {
                return Ok(());
            }
        }
        let _ = call.defer(&Vec::from_iter(args.words().iter().map(String::as_str)), &input);
        process::exit(0)
    })
}

/// Becomes the same hook with these variables set or removed, which all that it starts then has too.
fn start_again_with(variables: Vec<(&str, Option<String>)>) {
    if let Some(program) = env::current_exe().ok().filter(|_| !variables.is_empty()) {
        let mut again = process::Command::new(program);
        for (name, value) in variables {
            match value {
                Some(value) => again.env(name, value),
                None => again.env_remove(name),
            };
        }
        let _ = again.args(env::args_os().skip(1)).exec();
    }
}

impl Args {
    fn call(&self, workspace: &Workspace, at: f64) -> Call {
        let agent = self.caller.unwrap_or(0).unsigned_abs();
        Call::new(workspace, agent << 1 | u32::from(self.is_for_sessions()), at)
    }

    fn is_for_sessions(&self) -> bool {
        self.prompts || self.agent.is_some()
    }

    /// The arguments of the same hook again.
    fn words(&self) -> Vec<String> {
        let flags = [
            (self.prompts, "--prompts"),
            (self.no_detail, "--no-detail"),
            (self.no_output, "--no-output"),
            (self.late_output, "--late-output"),
        ];
        let flags = flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag));
        let values = [
            self.agent.map(|it| format!("--agent={}", it.adapter().map_or(claude::ID, |it| it.id))),
            self.agent_name.as_ref().map(|name| format!("--agent-name={name}")),
            self.caller.map(|pid| format!("--caller={pid}")),
        ];
        ["hook"]
            .into_iter()
            .chain(flags)
            .map(str::to_owned)
            .chain(values.into_iter().flatten())
            .collect()
    }

    fn wanted(&self) -> Wanted {
        Wanted { detail: !self.no_detail, output: !self.no_output }
    }

    fn narrate(
        &self,
        input: &[u8],
        at: f64,
        workspace: &Workspace,
    ) -> porthole_eventlog::Result<()> {
        match self.agent {
            Some(Agent::Codex) => codex::hear(workspace, input, self.caller, self.wanted(), at),
            Some(Agent::Gemini) => gemini::hear(workspace, input, self.caller, self.wanted(), at),
            _ => self.narrate_claude(input, at, workspace),
        }
    }

    fn narrate_claude(
        &self,
        input: &[u8],
        at: f64,
        workspace: &Workspace,
    ) -> porthole_eventlog::Result<()> {
        let journal = workspace.journal();
        if self.is_for_sessions() {
            let wanted = claude::Wanted {
                keeps_detail: !self.prompts && !self.no_detail,
                shows_reports: self.late_output,
            };
            let heard = claude::hear(&journal, input, &claude::surroundings(), at, wanted)?;
            if heard.has_report {
                // The events are forwarded all the same.
                let _ = claude::hand_over_report(input, workspace);
            }
            heard
                .session
                .iter()
                .for_each(|session| reporter::wake(workspace, session, Some(claude::ID)));
        } else {
            let names = [env::var("AGENT_DISPLAY_NAME").ok(), self.agent_name.clone()];
            let agent = names.iter().flatten().find(|name| !name.is_empty());
            claude::narrate_task_files(&journal, input, agent.map(String::as_str), &secrets(), at)?;
        }
        forwarder::wake(&journal, workspace);
        Ok(())
    }
}

/// Ends the process over arguments that do not parse. For the hook, clap's status 2 would block
/// the agent's tool call, so it ends in silence.
pub fn exit_on_usage_error(error: &clap::Error) -> ! {
    if error.use_stderr() && is_called() {
        take_input();
        process::exit(0);
    }
    error.exit()
}

/// Whether the arguments, whatever else is wrong with them, ask for this command.
fn is_called() -> bool {
    // An agent that does not know a hook's `args` runs the bare program, and sends it an object.
    if env::args_os().len() == 1 {
        let stdin = io::stdin();
        let has_input = !stdin.is_terminal() && porthole_job::is_readable(&stdin, Some(INPUT_WAIT));
        return has_input && stdin.lock().fill_buf().is_ok_and(|input| input.starts_with(b"{"))
            || claude::is_calling() && !stdin.is_terminal();
    }
    let mut after_flag = false;
    for argument in env::args_os().skip(1) {
        let is_flag = argument.as_encoded_bytes().starts_with(b"-");
        if argument == "hook" {
            return true;
        } else if !is_flag && !after_flag {
            return false;
        }
        after_flag = is_flag && !argument.as_encoded_bytes().contains(&b'=');
    }
    false
}

fn end_quietly_and_soon() {
    panic::set_hook(Box::new(|_| process::exit(0)));
    thread::spawn(|| {
        thread::sleep(LONGEST_RUN);
        process::exit(0)
    });
}

/// Makes sure of a silent and timely end, then reads all that the host sends.
fn take_input() -> Vec<u8> {
    end_quietly_and_soon();
    read_input()
}

fn read_input() -> Vec<u8> {
    let (mut stdin, mut input) = (io::stdin(), Vec::new());
    if !stdin.is_terminal() {
        let _ = stdin.by_ref().take(INPUT_BYTES).read_to_end(&mut input);
        // Leaving the rest unread would break the host's pipe.
        let _ = io::copy(&mut stdin, &mut io::sink());
    }
    input
}
