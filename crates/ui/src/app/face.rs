//! A card in words: of each job or session, the one line that matters.

use porthole_core::Status;
use porthole_core::inbox::Phase;
use porthole_core::signal::Class;
use porthole_core::turn::Headway;

use super::card::{Card, Job, Session, Subject};
use crate::clock::{elapsed, moment, roughly};
use crate::events::translated;
use crate::glance;
use crate::lang::Lang;
use crate::roster::row_note;
use crate::status::outcome_word;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Face {
    pub title: String,
    /// Where it is, and who does it.
    pub meta: String,
    /// The lines that an agent has added and removed.
    pub counts: Option<(u64, u64)>,
    pub when: String,
    /// In hundredths.
    pub progress: Option<u64>,
    /// What it is at: an agent's prompt or plan, or what a job's processes do.
    pub note: String,
    pub gist: Option<Gist>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gist {
    /// A line of output.
    Output(String),
    /// What an agent wants, and to what.
    Wish(&'static str, String),
    Words(String),
    Markdown(String),
}

/// How a card is read.
#[derive(Clone, Copy)]
pub struct Manner {
    pub lang: Lang,
    pub now: u64,
    /// The server can be heard, so a silence is the job's.
    pub is_live: bool,
    /// Endings are given by date, and not by age.
    pub is_dated: bool,
}

impl Face {
    pub fn of(card: &Card, manner: Manner) -> Self {
        let when = when(card, manner);
        match &card.subject {
            Subject::Job(job) => of_job(job, card.phase, when, manner),
            Subject::Session(session) => {
                Self { when, ..of_session(session, card.phase, manner.lang) }
            }
        }
    }
}

fn dotted(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

fn when(&Card { phase, since, .. }: &Card, Manner { lang, now, is_dated, .. }: Manner) -> String {
    let age = roughly(now.saturating_sub(since), lang);
    let past = if is_dated {
        moment(since, lang)
    } else {
        lang.pick(format!("{age} ago"), format!("{age}前"))
    };
    match phase {
        Phase::Waiting => lang.pick(format!("waiting {age}"), format!("已等待 {age}")),
        Phase::Input => lang.pick(format!("wants input {age}"), format!("等待输入 {age}")),
        Phase::Silent => lang.pick(format!("silent {age}"), format!("已静默 {age}")),
        Phase::Failed => lang.pick(format!("failed {past}"), format!("{past} 失败")),
        Phase::Running => age,
        Phase::Finished => past,
    }
}

fn of_job(
    Job { row, glance, whereabouts }: &Job,
    phase: Phase,
    when: String,
    manner: Manner,
) -> Face {
    let Manner { lang, now, is_live, .. } = manner;
    let (line, note) = (glance::line(glance), row_note(row, lang));
    let face =
        Face { title: row.label.clone(), gist: line.clone().map(Gist::Output), ..Face::default() };
    if phase.has_ended() {
        let took = elapsed(row.started_at, row.finished_at, lang);
        let took = Some(lang.pick(format!("took {took}"), format!("用时 {took}")));
        let outcome = (row.status == Status::Killed)
            .then(|| outcome_word(row.status, row.detail.as_deref(), lang).into());
        let note = note.filter(|_| row.status != Status::Completed);
        return Face {
            meta: dotted([Some(whereabouts.clone()), note]),
            when: dotted([
                outcome,
                took.filter(|_| phase == Phase::Finished || manner.is_dated),
                Some(when),
            ]),
            ..face
        };
    }
    let face = Face { meta: whereabouts.clone(), when, ..face };
    if phase != Phase::Running {
        return Face { note: note.filter(|_| row.disconnected).unwrap_or_default(), ..face };
    }
    let left = glance.ends_at.and_then(|at| at.checked_sub(now)).map(|ms| {
        let time = roughly(ms.saturating_add(999), lang);
        lang.pick(format!("about {time} left"), format!("约剩 {time}"))
    });
    let quiet = glance::quiet_since(row).filter(|_| is_live);
    let quiet = quiet.and_then(|since| {
        glance::quiet_words(now.saturating_sub(since), glance.vitals.clone(), lang)
    });
    let load = || glance.vitals.as_ref().filter(|_| is_live).map(glance::load);
    Face {
        when: dotted([Some(face.when.clone()), left.or_else(|| glance::usually(glance, lang))]),
        progress: glance.progress.map(|part| (part * 100.0 + 1e-6) as u64),
        note: dotted([note.filter(|note| line.as_ref() != Some(note)), quiet.or_else(load)]),
        ..face
    }
}

fn of_session(
    Session { standing, reason, turn, output }: &Session,
    phase: Phase,
    lang: Lang,
) -> Face {
    let reason =
        Some(translated(&standing.reason, reason.clone(), lang)).filter(|it| !it.is_empty());
    let plan = turn.plan.as_ref().filter(|_| phase == Phase::Running);
    let headway = plan.map(|Headway { done, total, doing }| {
        dotted([
            Some(lang.pick(format!("{done} of {total}"), format!("{done} / {total}"))),
            doing.clone(),
        ])
    });
    let changed = turn.changed.filter(|_| phase.has_ended());
    let files = changed.map(|it| match it.files {
        1 => lang.pick("1 file", "1 个文件").to_owned(),
        count => lang.pick(format!("{count} files"), format!("{count} 个文件")),
    });
    let pane =
        turn.pane.as_ref().filter(|_| phase <= Phase::Input).map(|pane| format!("tmux {pane}"));
    let gist = match phase {
        Phase::Waiting => {
            turn.asks.clone().zip(turn.asks_about).and_then(|(what, class)| wish(class, what, lang))
        }
        Phase::Input | Phase::Running => output.clone().map(Gist::Output),
        Phase::Finished => turn.closing.clone().map(Gist::Markdown),
        Phase::Failed | Phase::Silent => None,
    };
    Face {
        title: standing.title.clone(),
        meta: dotted([turn.agent.clone(), pane, files]),
        counts: changed.map(|it| (it.added, it.removed)),
        when: String::new(),
        progress: plan.and_then(|plan| plan.done.saturating_mul(100).checked_div(plan.total)),
        note: headway.or(standing.prompt.clone()).unwrap_or_default(),
        gist: gist.or(reason.map(Gist::Words)),
    }
}

fn wish(class: Class, what: String, lang: Lang) -> Option<Gist> {
    let lead = match class {
        Class::Command => lang.pick("Wants to run", "想要运行"),
        Class::Edit => lang.pick("Wants to change", "想要修改"),
        Class::Read => lang.pick("Wants to read", "想要读取"),
        Class::Ask => return Some(Gist::Markdown(what)),
        _ => return None,
    };
    Some(Gist::Wish(lead, what))
}
