//! The producer's ring, masking and resume as wasm. `www/package/node/` adds the socket and the
//! timers, and `www/package/wasm/producer.d.ts` gives it the types of what is exported here.

mod writer;

use std::sync::Arc;
use std::task::Waker;

use js_sys::{Date, Uint8Array};
use porthole_core::frames::Packet;
use porthole_core::frames::produce::Receipt;
use porthole_core::frames::v2::Message;
use porthole_core::limits::{MAX_DETAIL_BYTES, MAX_LABEL_BYTES, clip};
use porthole_core::mask::Secrets;
use porthole_core::{
    Backoff, Caller, Config, Delivery, Host, MemoryRegistry, OpenSpec, Opener, Registry, Scope,
    Shipment, Waiting,
};
use wasm_bindgen::prelude::*;
pub use writer::{Intake, Intake as Writer};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = crypto, js_name = randomUUID)]
    fn random_uuid() -> String;
}

struct NodeHost;

impl Host for NodeHost {
    fn now(&self) -> u64 {
        Date::now() as u64
    }

    fn new_key(&self) -> String {
        random_uuid()
    }

    // It would be of a write after the end, which a `Intake` cannot make.
    fn warn(&self, _: &str) {}
}

/// Activities that a server has yet to take in full.
#[wasm_bindgen]
pub struct Outbox {
    registry: MemoryRegistry,
    secrets: Secrets,
    shipments: Vec<Shipment>,
    backoff: Backoff,
}

#[wasm_bindgen]
impl Outbox {
    /// Masks the secrets in an environment, given as its `names` and their `values`.
    #[wasm_bindgen(constructor)]
    pub fn new(names: Vec<String>, values: Vec<String>, redact: Vec<String>) -> Self {
        Self {
            registry: MemoryRegistry::new(Config::for_producer(), Arc::new(NodeHost)),
            secrets: Secrets::from_environment(names.into_iter().zip(values), &redact),
            shipments: Vec::new(),
            backoff: Shipment::RECONNECT,
        }
    }

    /// `text` without its secrets.
    pub fn mask(&self, text: &str) -> String {
        self.secrets.mask(text)
    }

    /// Opens the activity that `spec`, in JSON, describes.
    pub fn open(&mut self, spec: &str) -> Result<Intake, JsError> {
        let mut spec: OpenSpec = serde_json::from_str(spec)?;
        spec.label = clip(&self.mask(&spec.label), MAX_LABEL_BYTES);
        spec.detail = spec.detail.map(|detail| clip(&self.mask(&detail), MAX_DETAIL_BYTES));
        if let Some(session) = &spec.session {
            self.registry.add_owner(session, &Scope::global())?;
        }
        let activity = self.registry.open(spec)?;
        let reader = self.registry.reader(activity.key(), &Caller::Everyone, Waker::noop().clone());
        self.shipments.push(Shipment::new(reader?, Shipment::PACE));
        if self.shipments.len() > Shipment::MAX_WAITING
            && let Some(oldest) = self.shipments.iter().position(Shipment::has_ended)
        {
            self.shipments.remove(oldest);
        }
        Ok(Intake::new(activity, self.secrets.clone()))
    }

    /// Starts over, for a new connection.
    pub fn restart(&mut self) {
        self.shipments.iter_mut().for_each(Shipment::restart);
    }

    /// One message for each activity that has one, so that a flood starves no other.
    pub fn messages(&mut self, now: f64) -> Vec<JsValue> {
        let messages = self.shipments.iter_mut().filter_map(|shipment| shipment.next(now as u64));
        let for_socket = |packet| match packet {
            Packet::Text(text) => JsValue::from(text),
            Packet::Binary(bytes) => Uint8Array::from(&*bytes).into(),
        };
        messages.map(|message| for_socket(message.encode())).collect()
    }

    /// When a trickle that is held back falls due.
    pub fn due(&self) -> Option<f64> {
        let times = self.shipments.iter().filter_map(|shipment| match shipment.waiting() {
            Waiting::Until(due) => Some(due),
            _ => None,
        });
        times.min().map(|due| due as f64)
    }

    /// Takes a message from the server. It throws if an activity was refused.
    pub fn receive(&mut self, message: &str) -> Result<(), JsError> {
        let Some(receipt) = Receipt::read(message)? else { return Ok(()) };
        let Some(at) = self.shipments.iter().position(|it| it.key() == receipt.stream_id()) else {
            return Ok(());
        };
        self.backoff.reset();
        let outcome = match self.shipments[at].receive(receipt) {
            Delivery::Advanced | Delivery::Unchanged => return Ok(()),
            Delivery::Complete => Ok(()),
            Delivery::Refused(fault) => Err(JsError::new(&format!("the server refused: {fault}"))),
        };
        self.shipments.remove(at);
        outcome
    }

    /// How long to wait after a connection has failed.
    #[wasm_bindgen(js_name = retryMs)]
    pub fn retry_ms(&mut self) -> f64 {
        self.backoff.next_ms(js_sys::Math::random()) as f64
    }

    /// Whether it holds no activity.
    #[wasm_bindgen(js_name = isEmpty)]
    pub fn is_empty(&self) -> bool {
        self.shipments.is_empty()
    }

    /// Whether an activity has ended, and the server does not have all of it yet.
    #[wasm_bindgen(js_name = owesEnding)]
    pub fn owes_ending(&self) -> bool {
        self.shipments.iter().any(Shipment::has_ended)
    }
}
