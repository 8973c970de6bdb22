//! Which lines say how far some work is. No bar is better than a wrong one.

use std::sync::LazyLock;

use porthole_core::stable_hash;
use regex::bytes::Regex;

use super::patterns::{any_of, compiled};

/// How far a line can be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A known tool prints it.
    Known,
    /// Its words say that it is progress, unless they name something that is measured.
    Worded,
    /// It is progress only if it is seen to advance.
    Bare,
}

use Form::{Bare, Known, Worded};

/// Each stands for a pattern in the table. `{name}` tells apart the things that one rule finds.
#[rustfmt::skip]
const PARTS: [(&str, &str); 6] = [
    ("{percent}", r"(?<percent>\d+(\.\d+)?) ?%"),
    ("{count}", r"(?<done>\d+)( ?/ ?| of )(?<total>\d+)"),
    ("{end}", r"($|[\s)\],:]|\.+(\s|$))"),
    ("{name}", r"(?<name>[^\d|\[]*)"),
    ("{bar}", r"(\[[=#>. _-]{5,}\]|(━|█|▓|░|■|╸|╺|#){3,}\S*)"),
    ("{work}", r"(?<name>(?i:progress|step|stage|epoch|batch|iter(ation)?|task|job|test|file|item|chunk|part|page|shard|tick|done|(complet|finish|process|download|upload|copi|migrat|install)ed|(process|download|upload|copy|migrat|install|build|compil|extract|index|train|render|convert|sync|fetch|load|test|check|scann|writ|import|export|encod)ing))s?\b"),
];

/// The first row that matches a line decides.
#[rustfmt::skip]
const RULES: &[(Form, &str)] = &[
    // tqdm, and wget's bar.
    (Known, r"^{name}([^|]*[^\d|.])??{percent}(\||\[[=+> ]+\])"),
    // cargo, and nextest with and without a terminal.
    (Known, r"^\s*(Building|Running)( \[[\d: ]+\])? \[[=> ]*\] +{count}"),
    (Known, r"^\s+[A-Z]+ \[ *[\d.]+s\] \( *{count}\)"),
    // ninja, Docker, yarn, apk and the like.
    (Known, r"^\s*(#\d+ )?[\[(] *{count}[\])]"),
    // CMake's makefiles, and pytest.
    (Known, r"^\[ *{percent}\]"),
    (Known, r"\s\[ *{percent}\]$"),
    // curl's meter, when it receives and when it sends. Of an unknown size it says 0.
    (Known, r"^ *\d+ +[\d.]+[kMGTP]? +(?<percent>[1-9]\d*) +([\d.]+[kMGTP]? +){5}[\d:-]{7}"),
    (Known, r"^ *\d+ +[\d.]+[kMGTP]? +0 +0 +(?<percent>[1-9]\d*) +([\d.]+[kMGTP]? +){3}[\d:-]{7}"),
    // wget's dots, rsync and git.
    (Known, r"^ *\d+K [. ]{50,}{percent}"),
    (Known, r"^\s*[\d,.]+[KMG]? +{percent} +[\d.]+[kMG]B/s"),
    (Known, r"^(remote: )?(?<name>[A-Z][a-z]+ing [a-z]+): +{percent} \(\d+/\d+\)"),
    // Any drawn bar, as of rich, pip, Keras and `curl -#`.
    (Worded, r"^{name}.*?{bar}\s+\(?{percent}"),
    (Worded, r"^{name}.*?{bar}\s+\(?(?<done>[\d.]+)/(?<total>[\d.]+)\b"),
    (Worded, r"^\s*{count} {bar}"),
    (Worded, r"^{name}{percent} +{bar}"),
    // A number beside a word for work, or alone on its line.
    (Worded, r"\b{work}:?( [^\s\d]\S*){0,3}[ .]+[\[(]?{count}{end}"),
    (Worded, r"\b{work}:?( [^\s\d]\S*){0,3}[ .]+[\[(]?{percent}{end}"),
    (Worded, r"(^|\s){count}( \w+)? (done|complete|completed|finished|processed)\b"),
    (Worded, r"(^|\s){percent} (done|complete|completed|finished)\b"),
    (Worded, r"^\s*{count}$"),
    (Worded, r"^\s*{percent}$"),
    (Bare, r"^({name}[\s\[(])?{count}{end}"),
];

/// What makes a number a measure or a date, in a line of no known tool.
const NO_PROGRESS: &str = r"(?i)\b(cpu|gpu|mem|memory|ram|swap|disk|load|usage|used|using|utili[sz]ation|battery|coverage|covered|ratio|score|rating|retry|retrying|attempt|faster|slower|version|date|dated|due)\b|\b(accuracy|acc|rate)\W*[\d.]+ ?%|\d/\d+ +\d\d?:\d\d|(^|\s)0\d/\d\d?\b|\d/0\d\b";

fn expanded(pattern: &str) -> String {
    PARTS.iter().fold(pattern.to_owned(), |pattern, (name, part)| pattern.replace(name, part))
}

static EACH: LazyLock<Vec<Regex>> =
    LazyLock::new(|| RULES.iter().map(|rule| compiled(&expanded(rule.1))).collect());
/// Most lines have none of these, which one search can tell.
static SUSPECT: LazyLock<Regex> =
    LazyLock::new(|| any_of([r"\d ?%", r"\d( ?/ ?| of )\d", r"\d:\d\d:\d\d +[\d:-]{7}"]));
static DOUBT: LazyLock<Regex> = LazyLock::new(|| compiled(NO_PROGRESS));

/// What one line says of progress.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// The same for each line that is about the same work.
    pub series: u64,
    /// `None` if the numbers make no sense, as 900% does.
    pub fraction: Option<f64>,
    pub form: Form,
}

impl Reading {
    pub fn of(line: &str) -> Option<Self> {
        let line = Some(line.as_bytes()).filter(|line| SUSPECT.is_match(line))?;
        let rule = EACH.iter().position(|rule| rule.is_match(line))?;
        let form = Some(RULES[rule].0).filter(|form| *form == Known || !DOUBT.is_match(line))?;
        let found = EACH[rule].captures(line)?;
        let text = |name| found.name(name).map_or(&[][..], |it| it.as_bytes());
        let number = |name| str::from_utf8(text(name)).ok()?.parse::<f64>().ok();
        let (done, total) =
            number("percent").map(|it| (it, 100.0)).or(number("done").zip(number("total")))?;
        // A spinner may stand before a name, and a tool may learn of more work as it goes.
        let name: Vec<_> = text("name").iter().filter(|it| it.is_ascii_alphabetic()).collect();
        let series = stable_hash((rule, name, (form == Bare).then(|| text("total"))));
        Some(Self {
            series,
            fraction: Some(done / total).filter(|it| (0.0..=1.0).contains(it)),
            form,
        })
    }
}
