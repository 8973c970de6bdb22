//! A job's processes, and what they have done between two looks.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use porthole_core::glance::{Exertion, Vitals};
use procfs::process::{Io, Stat};
use procfs::{Current, FromRead, LoadAverage};

use super::input;

/// Less than this share of a core, or this many bytes a second, is a loop that only waits.
const BUSY_CPU: f64 = 0.1;
const BUSY_BYTES: f64 = 2048.0;
/// Of a larger tree, only this many are looked at.
const MAX_MEMBERS: usize = 4_096;

pub struct Tree {
    root: i32,
    /// What the job's stdin was at the first look.
    stdin: Option<PathBuf>,
    members: BTreeMap<i32, Member>,
    /// The machine's other processes, which are read once.
    strangers: HashSet<i32>,
    /// The last id that the kernel had given out.
    newest: Option<u32>,
    looked: Option<Instant>,
}

struct Member {
    stat: Stat,
    /// Bytes read and written, if that may be known.
    moved: u64,
}

/// What one process has done since the last look.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Effort {
    ticks: u64,
    moved: u64,
    /// It was running or ready to at both looks.
    is_eager: bool,
}

impl Member {
    fn read(pid: i32) -> Option<Self> {
        let stat = stat_of(pid)?;
        let moved = Io::from_file(format!("/proc/{pid}/io"))
            .map_or(0, |io| io.rchar.wrapping_add(io.wchar));
        Some(Self { stat, moved })
    }

    /// With those of the children that it has waited for, so that short ones count too.
    fn all_ticks(&self) -> u64 {
        self.own_ticks() + (self.stat.cutime + self.stat.cstime).max(0) as u64
    }

    fn own_ticks(&self) -> u64 {
        self.stat.utime + self.stat.stime
    }

    fn since(&self, before: Option<&Self>) -> Effort {
        let Some(before) = before else {
            return Effort { ticks: self.own_ticks(), ..Effort::default() };
        };
        // A child's bytes become its parent's, and merely starting a program reads some.
        let has_reaped = self.stat.cminflt != before.stat.cminflt;
        Effort {
            ticks: self.own_ticks().saturating_sub(before.own_ticks()),
            moved: if has_reaped { 0 } else { self.moved.saturating_sub(before.moved) },
            is_eager: self.stat.state == 'R' && before.stat.state == 'R',
        }
    }
}

fn stat_of(pid: i32) -> Option<Stat> {
    Stat::from_file(format!("/proc/{pid}/stat")).ok()
}

impl Tree {
    pub fn of(root: i32) -> Self {
        let (stdin, members, strangers, newest, looked) = Default::default();
        Self { root, stdin, members, strangers, newest, looked }
    }

    /// `None` at the first look, which has nothing to compare with, and if no process can be read.
    pub fn look(&mut self) -> Option<Vitals> {
        let last = self.looked.replace(Instant::now());
        let before = std::mem::take(&mut self.members);
        let is_same = |pid: &i32, now: &Member| {
            before.get(pid).is_none_or(|it| it.stat.starttime == now.stat.starttime)
        };
        let known = before.keys().copied().chain(last.is_none().then_some(self.root));
        self.members = known
            .filter_map(|pid| Some((pid, Member::read(pid)?)))
            .filter(|(pid, it)| is_same(pid, it))
            .collect();
        self.take_in_new();
        let Some(seconds) = last.map(|last| last.elapsed().as_secs_f64()) else {
            self.stdin = input::target(self.root, 0);
            return None;
        };

        let ticks =
            |members: &BTreeMap<i32, Member>| members.values().map(Member::all_ticks).sum::<u64>();
        let cpu = ticks(&self.members).saturating_sub(ticks(&before)) as f64
            / procfs::ticks_per_second() as f64
            / seconds;
        let living = self.members.values().filter(|it| it.stat.state != 'Z');
        let efforts: Vec<_> =
            living.map(|it| (it.since(before.get(&it.stat.pid)), &it.stat)).collect();
        let moved = efforts.iter().map(|(effort, _)| effort.moved as f64).sum::<f64>();
        let is_busy = cpu >= BUSY_CPU
            || moved / seconds >= BUSY_BYTES
            || efforts.iter().any(|(effort, _)| effort.is_eager);
        let sleepers = efforts
            .iter()
            .rev()
            .map(|(_, stat)| *stat)
            .filter(|stat| !is_busy && stat.state == 'S');
        let reader =
            sleepers.into_iter().find(|stat| input::is_awaited(stat, self.stdin.as_deref()));
        // Where none has done anything, the youngest is the one that the others wait for.
        let (_, worker) = efforts
            .iter()
            .max_by_key(|(effort, stat)| (is_busy.then_some(*effort), stat.starttime, stat.pid))?;
        Some(Vitals {
            state: if is_busy {
                Exertion::Busy
            } else {
                reader.map_or(Exertion::Idle, |_| Exertion::Input)
            },
            cpu: (cpu * 100.0).round() / 100.0,
            rss_bytes: efforts.iter().map(|(_, stat)| stat.rss).sum::<u64>() * procfs::page_size(),
            // A program may have put its arguments into its name.
            process: reader.unwrap_or(worker).comm.split(' ').next().unwrap_or_default().to_owned(),
        })
    }

    /// Not every kernel lists a process's children, so each new process is asked for its parent.
    fn take_in_new(&mut self) {
        let newest = LoadAverage::current().ok().map(|load| load.latest_pid);
        if std::mem::replace(&mut self.newest, newest) == newest && newest.is_some() {
            return;
        }
        let names =
            fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.file_name());
        let pids = names
            .filter_map(|name| name.to_str()?.parse().ok())
            .filter(|pid| !self.members.contains_key(pid));
        let pids: HashSet<i32> = pids.collect();
        let mut new: Vec<_> =
            pids.difference(&self.strangers).filter_map(|pid| stat_of(*pid)).collect();
        self.strangers = pids;
        // Parents before their children.
        new.sort_by_key(|stat| (stat.starttime, stat.pid));
        for Stat { pid, ppid, .. } in new {
            if self.members.contains_key(&ppid) && self.members.len() < MAX_MEMBERS {
                self.strangers.remove(&pid);
                self.members.extend(Member::read(pid).map(|member| (pid, member)));
            }
        }
    }
}
