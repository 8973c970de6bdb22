//! A session's turns for JavaScript. The code that reads them is fetched when a page first asks for some.

// The split passes Rust's own types between two parts of one program.
#![allow(improper_ctypes, improper_ctypes_definitions)]

use std::cell::{Cell, OnceCell};
use std::rc::{Rc, Weak};

use gloo_timers::future::TimeoutFuture;
use js_sys::Function;
use porthole_client::{Client, TurnList, TurnReader, listener};
use porthole_core::turn::Head;
use wasm_bindgen::prelude::*;
use wasm_split_helpers::{SplitLoaderError, wasm_split};

use crate::to_script;

const RETRY_MS: u32 = 2000;

/// The fetched code. What an export calls by name would stay in the main module, so these are pointers.
struct Part {
    list: fn(&Shared, Function) -> TurnList,
    heads: fn(&TurnList) -> JsValue,
    read: fn(&Shared, JsValue, Function) -> Result<TurnReader, JsError>,
    turn: fn(&TurnReader, &Client) -> JsValue,
}

#[wasm_split(turns, fallible)]
fn load_part() -> Result<Part, SplitLoaderError> {
    Ok(Part {
        list: |of, changed| of.client.list_turns(&of.session, listener(changed)),
        heads: |list| to_script(&list.heads()),
        read: |of, head, changed| {
            let head: Head = serde_wasm_bindgen::from_value(head)?;
            Ok(of.client.read_turn(&of.session, &head, listener(changed)))
        },
        turn: |reader, client| match reader.turn() {
            Some(Ok(mut turn)) => {
                client.roster(|roster| turn.settle_by(roster));
                to_script(&turn)
            }
            other => other.and_then(Result::err).into(),
        },
    })
}

struct Shared {
    client: Client,
    session: String,
    loaded: OnceCell<(Part, TurnList)>,
    has_failed: Cell<bool>,
}

/// Tries until the code is here, or nobody wants it any more.
async fn load(waiting: Weak<Shared>, changed: Function) {
    loop {
        let part = load_part().await;
        let Some(shared) = waiting.upgrade() else { return };
        if let Ok(part) = part {
            let list = (part.list)(&shared, changed);
            shared.loaded.get_or_init(|| (part, list));
            return;
        }
        shared.has_failed.set(true);
        drop(shared);
        listener(changed.clone())();
        TimeoutFuture::new(RETRY_MS).await;
    }
}

/// The list of a session's turns.
#[wasm_bindgen]
pub struct Turns(Rc<Shared>);

impl Turns {
    pub fn of(client: &Client, session: &str, changed: Function) -> Self {
        let shared = Rc::new(Shared {
            client: client.clone(),
            session: session.to_owned(),
            loaded: OnceCell::new(),
            has_failed: Cell::new(false),
        });
        wasm_bindgen_futures::spawn_local(load(Rc::downgrade(&shared), changed));
        Self(shared)
    }
}

#[wasm_bindgen]
impl Turns {
    /// Their heads, once the server has answered.
    pub fn heads(&self) -> JsValue {
        self.0.loaded.get().map(|(part, list)| (part.heads)(list)).unwrap_or_default()
    }

    /// Why they could not be listed.
    pub fn error(&self) -> Option<String> {
        match self.0.loaded.get() {
            Some((_, list)) => list.error(),
            None => self
                .0
                .has_failed
                .get()
                .then(|| "Porthole cannot load the code for turns. Trying again…".into()),
        }
    }

    /// Reads the turn with this head until the result is freed.
    pub fn read(&self, head: JsValue, changed: Function) -> Result<TurnStream, JsError> {
        let (part, _) = self.0.loaded.get().ok_or_else(|| JsError::new("no turn is listed yet"))?;
        let reader = (part.read)(&self.0, head, changed)?;
        Ok(TurnStream { reader, client: self.0.client.clone(), turn: part.turn })
    }
}

/// One turn, as it grows.
#[wasm_bindgen]
pub struct TurnStream {
    reader: TurnReader,
    client: Client,
    turn: fn(&TurnReader, &Client) -> JsValue,
}

#[wasm_bindgen]
impl TurnStream {
    /// The turn, once it is here; or a text that says why it cannot be read.
    pub fn turn(&self) -> JsValue {
        (self.turn)(&self.reader, &self.client)
    }
}
