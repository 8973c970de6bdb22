//! What is said of one alert or of a burst, before any service has shaped it.

use serde_json::{Value, json};

use super::Alert;
use crate::conversation::one_line;
use crate::stable_hash;

/// How many alerts of a burst are named in its text.
const NAMED: usize = 8;
const NAMED_CHARS: usize = 200;

/// One thing to send.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub(super) title: String,
    pub(super) reason: String,
    /// Further lines: a quotation, or the alerts of a burst.
    pub(super) rest: Vec<String>,
    pub(super) link: String,
    /// What programs read, all but `text`.
    pub(super) fields: Value,
    /// Nobody has to act.
    pub(super) is_calm: bool,
}

impl Message {
    /// About one alert, which `link` leads to.
    pub fn of(alert: &Alert, link: String) -> Self {
        let Alert { session, activity, title, kind, reason, prompt, detail, since, .. } = alert;
        let mut fields = json!({
            "id": id_of(&alert.occasion), "session": session, "title": title, "state": kind,
            "reason": reason, "prompt": prompt, "since": since, "link": link,
        });
        for (name, value) in [("activity", activity), ("detail", detail)] {
            value.iter().for_each(|value| fields[name] = json!(value));
        }
        let rest = detail.iter().map(|detail| format!("“{detail}”")).collect();
        let is_calm = alert.took_ms.is_some();
        Self { title: title.clone(), reason: reason.clone(), rest, link, fields, is_calm }
    }

    /// Several as one, which leads to `page`. To a program that does not know of bursts, it reads
    /// as the first of them.
    pub fn gathering(all: &[Self], page: String) -> Self {
        let named = |it: &Self| one_line(&format!("• {}", it.lines().join(" ")), NAMED_CHARS);
        let more = (all.len() > NAMED).then(|| format!("and {} more", all.len() - NAMED));
        let mut fields = all.first().map_or(json!({}), |first| first.fields.clone());
        fields["id"] = json!(id_of(Vec::from_iter(all.iter().map(|it| it.fields["id"].as_str()))));
        fields["alerts"] = all.iter().map(Self::json).collect();
        Self {
            title: "Porthole".into(),
            reason: format!("{} alerts", all.len()),
            rest: all.iter().take(NAMED).map(named).chain(more).collect(),
            link: page,
            fields,
            is_calm: all.iter().all(|it| it.is_calm),
        }
    }

    /// What shows that a target works.
    pub fn test(page: String, now: u64) -> Self {
        let (title, reason) = ("Porthole", "This is a test alert");
        let fields = json!({
            "id": id_of(now), "session": null, "title": title, "state": "test", "reason": reason,
            "prompt": null, "since": now, "link": page,
        });
        Self {
            title: title.into(),
            reason: reason.into(),
            rest: Vec::new(),
            link: page,
            fields,
            is_calm: true,
        }
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let headline = format!("{}: {}", self.title, self.reason);
        std::iter::once(headline).chain(self.rest.iter().cloned()).collect()
    }

    pub(super) fn json(&self) -> Value {
        // Any chat service may show `text`, and read angle brackets as mentions and links.
        let text = inert(&self.lines().join("\n")).replace('<', "‹").replace('>', "›");
        let mut fields = self.fields.clone();
        fields["text"] = json!(format!("{text}\n{}", self.link));
        fields
    }
}

/// `text` with a space of no width in each mention and each Markdown link, which undoes it.
pub(super) fn inert(text: &str) -> String {
    text.replace('@', "@\u{200b}").replace("](", "]\u{200b}(")
}

fn id_of(name: impl std::hash::Hash) -> String {
    format!("{:016x}", stable_hash(name))
}
