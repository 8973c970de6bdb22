//! What a turn has from the transcript alone: narration, tokens, and calls that were rejected
//! before any hook. The format is the host's own affair, so whatever is not understood is passed over.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use memchr::memmem;
use porthole_core::mask::Secrets;
use porthole_core::signal::Class;
use porthole_core::turn::{Entry, Fold, Matter, Opening, State, Usage};
use serde_json::Value;

use super::payload::{Payload, with_whole_characters};
use super::tools::class_of;
use super::wording::{is_denial, title, without_error_tags};
use super::{detail, transcript};
use crate::sessions::secrets;
use crate::turns::keeping::{self, whole};
use crate::turns::{Bookmark, Transcript};

/// How far before a bookmark its prompt is looked for. The host may write before it calls the hook.
const LOOK_BACK_BYTES: u64 = 4 << 20;
/// A longer line is passed over. It is an image, or what a tool has returned.
const MAX_LINE_BYTES: u64 = 16 << 20;

/// Starts to read a turn. The process must have the agent's environment, whose secrets it masks.
pub fn read_transcript(bookmark: Bookmark) -> Box<dyn Transcript> {
    let start = start_of(&bookmark).unwrap_or(bookmark.offset);
    Box::new(Narration {
        main: Thread::new(bookmark.path.clone().into(), None, start),
        subagents: BTreeMap::new(),
        shared: Shared {
            prompt_id: bookmark.prompt_id,
            secrets: secrets(),
            tokens: BTreeMap::new(),
            context: None,
        },
    })
}

/// Where the first line with the prompt's id begins, if that is before the bookmark.
fn start_of(Bookmark { path, offset, prompt_id }: &Bookmark) -> Option<u64> {
    let wanted = format!(r#""promptId":{}"#, Value::from(prompt_id.as_deref()?));
    let (from, mut file, mut before) =
        (offset.saturating_sub(LOOK_BACK_BYTES), File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(from)).ok()?;
    file.take(offset - from).read_to_end(&mut before).ok()?;
    let found = memmem::find(&before, wanted.as_bytes())?;
    Some(from + memchr::memrchr(b'\n', &before[..found]).map_or(0, |end| end as u64 + 1))
}

struct Narration {
    main: Thread,
    subagents: BTreeMap<String, Thread>,
    shared: Shared,
}

struct Shared {
    prompt_id: Option<String>,
    secrets: Secrets,
    /// Read and written, by message. Each of a message's blocks repeats them, and the last is right.
    tokens: BTreeMap<String, (u64, u64)>,
    context: Option<u64>,
}

impl Transcript for Narration {
    fn news(&mut self, fold: &Fold, end: Option<u64>) -> Vec<Entry> {
        for id in fold.subagents() {
            if let Some(path) = transcript::file_of(Some(id), &self.main.path) {
                self.subagents
                    .entry(id.to_owned())
                    .or_insert_with(|| Thread::new(path, Some(id.to_owned()), 0));
            }
        }
        let mut news = self.main.read(end, fold, &mut self.shared);
        news.extend(
            self.subagents.values_mut().flat_map(|it| it.read(None, fold, &mut self.shared)),
        );
        let Shared { tokens, context, .. } = &self.shared;
        let sum =
            |part: fn(&(u64, u64)) -> u64| tokens.values().map(part).fold(0, u64::saturating_add);
        let usage = Usage {
            input_tokens: sum(|it| it.0),
            output_tokens: sum(|it| it.1),
            context_tokens: *context,
            cost_usd: None,
        };
        // Less than the turn has already is only a reading that has started again.
        let is_more = fold.turn().usage.is_none_or(|it| {
            (it.input_tokens, it.output_tokens) < (usage.input_tokens, usage.output_tokens)
        });
        let is_told = self.main.told.replace(usage) == Some(usage);
        news.extend((!tokens.is_empty() && is_more && !is_told).then_some(Entry::Usage(usage)));
        news
    }

    fn has_caught_up(&self, fold: &Fold) -> bool {
        let Thread { is_past_turn, last_words, path, .. } = &self.main;
        *is_past_turn || last_words.is_some() && *last_words == fold.turn().answer || !path.exists()
    }
}

/// One file: the main agent's, or a subagent's.
struct Thread {
    path: PathBuf,
    subagent: Option<String>,
    offset: u64,
    /// The id of the latest step in it, which the next one follows.
    latest: String,
    /// The calls that have no result yet.
    calls: BTreeMap<String, (Payload, String)>,
    last_words: Option<String>,
    is_past_turn: bool,
    told: Option<Usage>,
}

impl Thread {
    fn new(path: PathBuf, subagent: Option<String>, offset: u64) -> Self {
        let (latest, calls, last_words, is_past_turn, told) = Default::default();
        Self { path, subagent, offset, latest, calls, last_words, is_past_turn, told }
    }

    fn read(&mut self, end: Option<u64>, fold: &Fold, shared: &mut Shared) -> Vec<Entry> {
        let mut news = Vec::new();
        let Some(mut file) = open_at(&self.path, self.offset) else { return news };
        while !self.is_past_turn {
            let mut line = Vec::new();
            let mut length =
                file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).unwrap_or(0);
            if length as u64 == MAX_LINE_BYTES {
                length += file.skip_until(b'\n').unwrap_or(0);
            } else if !line.ends_with(b"\n") {
                break;
            }
            let entry =
                serde_json::from_str(&with_whole_characters(&String::from_utf8_lossy(&line)));
            let entry: Value = entry.unwrap_or_default();
            // What the host writes late of this turn still comes before the next one's prompt.
            let is_later = end.is_some_and(|end| self.offset >= end) && entry["type"] == "user";
            self.is_past_turn = is_later
                || self.subagent.is_none() && is_other_prompt(&entry, shared.prompt_id.as_deref());
            self.offset += length as u64;
            match entry["type"].as_str() {
                _ if self.is_past_turn
                    || entry["isSidechain"] == true && self.subagent.is_none() => {}
                Some("assistant") => self.hear_model(&entry, shared, &mut news),
                Some("user") => self.hear_results(&entry, fold, &shared.secrets, &mut news),
                _ => {}
            }
        }
        news.retain(
            |entry| !matches!(entry, Entry::Step(opening) if fold.step(&opening.id).is_some()),
        );
        news
    }

    fn hear_model(&mut self, entry: &Value, shared: &mut Shared, news: &mut Vec<Entry>) {
        let (message, count) =
            (&entry["message"], |name| entry["message"]["usage"][name].as_u64().unwrap_or(0));
        if entry["isApiErrorMessage"] == true || message["model"] == "<synthetic>" {
            return;
        }
        if let Some(id) = message["id"].as_str().filter(|_| message["usage"].is_object()) {
            let read = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
            let read = read.map(count).into_iter().fold(0, u64::saturating_add);
            shared.tokens.insert(id.to_owned(), (read, count("output_tokens")));
            shared.context = self.subagent.is_none().then_some(read).or(shared.context);
        }
        for (index, block) in message["content"].as_array().into_iter().flatten().enumerate() {
            if let Some(text) = block["text"]
                .as_str()
                .filter(|text| block["type"] == "text" && !text.trim().is_empty())
            {
                let id = format!(
                    "say-{:x}",
                    porthole_core::stable_hash((&self.subagent, self.offset, index))
                );
                let (text, after) = (
                    whole(text, &shared.secrets),
                    Some(std::mem::replace(&mut self.latest, id.clone())),
                );
                self.last_words = Some(text.clone());
                news.push(
                    Opening { after, ..Opening::saying(id, text, self.subagent.clone()) }.into(),
                );
            } else if let (Some(id), Some(tool)) = (block["id"].as_str(), block["name"].as_str())
                && class_of(tool) != Class::Plan
            {
                let cwd = entry["cwd"].as_str().unwrap_or_default().to_owned();
                let call = Payload {
                    tool_name: Some(tool.to_owned()),
                    tool_input: block["input"].clone(),
                    cwd,
                    ..Payload::default()
                };
                self.calls.insert(
                    id.to_owned(),
                    (call, std::mem::replace(&mut self.latest, id.to_owned())),
                );
                self.last_words = None;
            }
        }
    }

    fn hear_results(
        &mut self,
        entry: &Value,
        fold: &Fold,
        secrets: &Secrets,
        news: &mut Vec<Entry>,
    ) {
        let content = &entry["message"]["content"];
        // A subagent's first line is what it was asked, which shows whose it is.
        if let Some((subagent, asked)) = self.subagent.as_ref().zip(content.as_str()) {
            let asked = Some(whole(asked, secrets));
            let mut askers = fold
                .turn()
                .steps
                .iter()
                .filter(|it| it.class == Class::Agent && it.matter.text == asked);
            if let (Some(step), None) = (askers.next(), askers.next()) {
                news.push(Entry::Launch {
                    id: step.id.clone(),
                    subagent: Some(subagent.clone()),
                    background: false,
                });
            }
        }
        for block in content.as_array().into_iter().flatten() {
            let Some((id, (call, after))) =
                block["tool_use_id"].as_str().and_then(|id| self.calls.remove_entry(id))
            else {
                continue;
            };
            let reply = block["content"]
                .as_str()
                .or(block["content"][0]["text"].as_str())
                .unwrap_or_default();
            let is_rejected = reply.starts_with("<tool_use_error>") || is_denial(reply);
            if block["is_error"] != true
                || !is_rejected
                || reply.starts_with("Exit code ")
                || fold.step(&id).is_some_and(|it| it.activity.is_some())
            {
                continue;
            }
            let (class, title) = (class_of(call.tool()), title(&call, &call.cwd, secrets));
            let matter = detail::of_call(&call, &call.cwd, secrets);
            let status = if is_denial(reply) { State::Denied } else { State::Failed };
            let error = (status == State::Failed).then(|| without_error_tags(reply).to_owned());
            let why = keeping::matter(
                Matter { path: matter.path.clone(), error, ..Matter::default() },
                secrets,
            );
            let (subagent, after) = (self.subagent.clone(), Some(after));
            news.push(
                Opening {
                    id: id.clone(),
                    class,
                    title,
                    subagent,
                    after,
                    matter,
                    ..Opening::default()
                }
                .into(),
            );
            news.push(Entry::StepEnd { id, status, ran_ms: None, matter: why.into() });
        }
    }
}

fn open_at(path: &Path, offset: u64) -> Option<BufReader<File>> {
    let has_more = std::fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() > offset);
    let mut file = has_more.then(|| File::open(path))?.ok()?;
    file.seek(SeekFrom::Start(offset)).ok().map(|_| BufReader::new(file))
}

/// Whether a person has sent this, as another prompt. The host's own notes begin with a bracket.
fn is_other_prompt(entry: &Value, own: Option<&str>) -> bool {
    let content = &entry["message"]["content"];
    let text = content.as_str().or(content[0]["text"].as_str());
    entry["type"] == "user"
        && entry["isMeta"] != true
        && entry["isCompactSummary"] != true
        && text.is_some_and(|text| !text.starts_with(['<', '[']))
        && entry["promptId"].as_str().zip(own).is_some_and(|(its, own)| its != own)
}
