//! Finds an agent among this process's ancestors, and its commands among its descendants. It only
//! reads what the kernel publishes, and on Linux alone; elsewhere it finds nothing.

use std::fs;

/// How many shells and launchers may stand between an agent and its hook.
const MAX_ANCESTORS: usize = 4;

/// Another process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kin(pub i32);

impl Kin {
    /// This process's parent, its parent, and so on.
    pub fn ancestors() -> impl Iterator<Item = Self> {
        let parent = Self(std::os::unix::process::parent_id().cast_signed());
        std::iter::successors(Some(parent), |it| it.parent()).take(MAX_ANCESTORS)
    }

    /// The process that has started or adopted it.
    pub fn parent(self) -> Option<Self> {
        self.lineage().map(|(parent, _)| parent)
    }

    /// Its arguments, with the program first.
    pub fn arguments(self) -> Vec<String> {
        self.words("cmdline")
    }

    /// Whether it was started with this variable, given as `NAME=VALUE`.
    pub fn has_variable(self, setting: &str) -> bool {
        self.words("environ").iter().any(|own| own == setting)
    }

    fn words(self, file: &str) -> Vec<String> {
        let bytes = fs::read(format!("/proc/{}/{file}", self.0)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
    }

    /// Those below it that are at most so many seconds old, parents before their children.
    pub fn young_descendants(self, seconds: f64) -> Vec<Self> {
        let names =
            fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.file_name());
        let all = names.filter_map(|name| Some(Self(name.to_str()?.parse().ok()?)));
        let mut all = Vec::from_iter(all.filter_map(|it| Some((it, it.lineage()?))));
        all.sort_by(|(a, (_, a_start)), (b, (_, b_start))| {
            a_start.total_cmp(b_start).then(a.0.cmp(&b.0))
        });
        let (mut family, earliest) = (vec![self], uptime() - seconds);
        all.retain(|(it, (parent, started))| {
            family.contains(parent) && {
                family.push(*it);
                *started >= earliest
            }
        });
        all.into_iter().map(|(it, _)| it).collect()
    }

    /// Its parent, and when it started, in seconds since the boot.
    #[cfg(target_os = "linux")]
    fn lineage(self) -> Option<(Self, f64)> {
        use procfs::FromRead;
        let stat = procfs::process::Stat::from_file(format!("/proc/{}/stat", self.0)).ok()?;
        Some((Self(stat.ppid), stat.starttime as f64 / procfs::ticks_per_second() as f64))
    }

    #[cfg(not(target_os = "linux"))]
    fn lineage(self) -> Option<(Self, f64)> {
        None
    }
}

fn uptime() -> f64 {
    let text = fs::read_to_string("/proc/uptime").unwrap_or_default();
    text.split(' ').next().and_then(|seconds| seconds.parse().ok()).unwrap_or(0.0)
}
