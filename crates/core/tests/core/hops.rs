//! The invariant, across a producer's, a server's and a viewer's ring: what a reader holds is the
//! producer's text, in order, each byte once, with every missing range marked.

use std::collections::VecDeque;
use std::task::Waker;

use fastrand::Rng;
use porthole_core::feed::{Claim, Feed};
use porthole_core::frames::Packet;
use porthole_core::frames::produce::{ProducerMessage, Receipt};
use porthole_core::frames::watch::{ClientMessage, OBSERVE, ObserveRequest, ServerMessage};
use porthole_core::*;

use crate::support::{Viewer, World, test};

const ALPHABET: [char; 8] = ['a', 'b', '\n', '\x1b', 'é', '好', '𝄞', '\u{301}'];
const AMPLE: usize = 1 << 20;

/// What the job wrote.
#[derive(Default)]
struct Truth {
    text: String,
    /// One for each byte.
    channels: Vec<Option<Channel>>,
    /// Where the producer said that it lost something.
    own_gaps: Vec<usize>,
}

struct Pipeline {
    random: Rng,
    now: u64,
    truth: Truth,
    job: Handle,
    shipment: Option<Shipment>,
    to_server: VecDeque<ProducerMessage>,
    to_producer: VecDeque<Receipt>,
    server_config: Config,
    server: World,
    stored: Option<Handle>,
    pace: Pace,
    request: Option<(String, ObserveRequest)>,
    viewer: Option<Viewer>,
    to_viewer: VecDeque<Packet>,
    feed: Feed,
    claim: Claim,
}

impl Pipeline {
    fn new(seed: u64, ample: bool) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut cap =
            || if ample { AMPLE } else { [1, 7, 60, 900, 5000, AMPLE][random.usize(..6)] };
        let mut config = || Config {
            retain_bytes: cap(),
            settled_retain_bytes: cap(),
            join_appends: true,
            ..Config::default()
        };
        let (producer, server_config, mut feed) =
            (World::new(config()), config(), Feed::new(cap()));
        let mut pace = || Pace {
            flush_ms: random.u64(..20),
            max_frame_bytes: [1, 33, 4096][random.usize(..3)],
        };
        let job = producer.open();
        let reader = producer.registry.reader(job.key(), &Caller::Everyone, Waker::noop().clone());
        let mut pipeline = Self {
            shipment: Some(Shipment::new(reader.unwrap(), pace())),
            pace: pace(),
            claim: feed.observe(job.key()),
            server: World::new(server_config.clone()),
            now: 0,
            truth: Truth::default(),
            to_server: VecDeque::new(),
            to_producer: VecDeque::new(),
            to_viewer: VecDeque::new(),
            stored: None,
            request: None,
            viewer: None,
            random,
            job,
            server_config,
            feed,
        };
        pipeline.reconnect_viewer();
        pipeline
    }

    fn write(&mut self) {
        let length = if self.random.u8(..40) == 0 { 1500 } else { self.random.usize(1..12) };
        let text: String = (0..length).map(|_| ALPHABET[self.random.usize(..8)]).collect();
        let channel = [None, Some(Channel::Stdout), Some(Channel::Stderr)][self.random.usize(..3)];
        let gap_before = self.random.u8(..20) == 0;
        self.job.append(&text, channel, gap_before);
        self.truth.own_gaps.extend(gap_before.then_some(self.truth.text.len()));
        self.truth.text.push_str(&text);
        self.truth.channels.resize(self.truth.text.len(), channel);
    }

    fn ship(&mut self) {
        self.to_server.extend(self.shipment.as_mut().and_then(|it| it.next(self.now)));
    }

    fn store(&mut self) {
        let Some(message) = self.to_server.pop_front() else { return };
        if matches!(message, ProducerMessage::Output { .. }) && self.random.u8(..8) == 0 {
            self.to_server.insert(self.random.usize(..=self.to_server.len()), message.clone());
        }
        let receipt = match message {
            ProducerMessage::Open { stream_id, activity } => {
                let stored = self.stored.insert(self.server.registry.open(*activity).unwrap());
                let Row { id, key, output_total: total, .. } = self.server.row(stored);
                Some(Receipt::Opened { stream_id, id, key, total })
            }
            message => message.apply(self.stored.as_deref().unwrap()).unwrap(),
        };
        self.to_producer.extend(receipt);
    }

    fn acknowledge(&mut self) {
        if let Some(receipt) = self.to_producer.pop_front() {
            self.shipment.take_if(|it| it.receive(receipt) == Delivery::Complete);
        }
    }

    fn serve(&mut self) {
        let Some((stream_id, request)) = &self.request else { return };
        if self.viewer.is_none() {
            let waker = Waker::noop().clone();
            let reader = self.server.registry.reader(&request.activity, &Caller::Everyone, waker);
            self.viewer = reader.ok().map(|reader| Viewer::new(reader, request.from, self.pace));
        }
        if let Some(value) = self.viewer.as_mut().and_then(|viewer| viewer.next(self.now)) {
            let message = ServerMessage::Item { stream_id: stream_id.clone(), value };
            self.to_viewer.push_back(message.encode(self.random.bool()));
        }
    }

    fn show(&mut self) {
        let Some(packet) = self.to_viewer.pop_front() else { return };
        if self.random.u8(..8) == 0 {
            self.to_viewer.insert(self.random.usize(..=self.to_viewer.len()), packet.clone());
        }
        self.feed.receive(ServerMessage::decode(&packet).unwrap());
    }

    fn reconnect_producer(&mut self) {
        self.to_server.clear();
        self.to_producer.clear();
        self.shipment.iter_mut().for_each(Shipment::restart);
    }

    fn reconnect_viewer(&mut self) {
        self.to_viewer.clear();
        self.viewer = None;
        self.feed.connected();
        self.request = self.feed.take_outbox().into_iter().find_map(|message| match message {
            ClientMessage::Open { stream_id, endpoint, payload } if endpoint == OBSERVE => Some((
                stream_id,
                ObserveRequest::from_payload(&serde_json::json!(payload)).unwrap(),
            )),
            _ => None,
        });
    }

    fn restart_server(&mut self) {
        (self.server, self.stored) = (World::new(self.server_config.clone()), None);
        self.reconnect_producer();
        self.reconnect_viewer();
    }

    /// Each stage gets its turn, or is late.
    fn flow(&mut self) {
        self.now += self.random.u64(..5);
        for stage in [Self::ship, Self::store, Self::acknowledge, Self::serve, Self::show] {
            if self.random.u8(..4) > 0 {
                stage(self);
            }
        }
    }

    /// Checks what the viewer holds, and gives how many bytes it has lost.
    fn check(&self, seed: u64) -> u64 {
        let (view, truth) = (self.feed.view(self.claim.view()).unwrap(), &self.truth);
        let (mut at, mut lost, mut marked) = (0, 0, false);
        view.output().walk(0, |piece| match piece {
            Piece::Gap(Some(bytes)) => {
                (at, lost, marked) = (at + bytes as usize, lost + bytes, true)
            }
            Piece::Gap(None) => {
                assert!(truth.own_gaps.contains(&at), "seed {seed}: a false gap at {at}");
                marked = true;
            }
            Piece::Text { text, channel, .. } => {
                let range = at..at + text.len();
                assert_eq!(truth.text.get(range.clone()), Some(text), "seed {seed}");
                assert!(
                    truth.channels[range.clone()].iter().all(|it| *it == channel),
                    "seed {seed}"
                );
                let unmarked = |gap: &usize| range.contains(gap) && !(marked && *gap == at);
                assert!(!truth.own_gaps.iter().any(unmarked), "seed {seed}: a hidden gap");
                (at, marked) = (range.end, false);
            }
        });
        assert_eq!(at as u64, view.output().total(), "seed {seed}");
        lost
    }
}

fn run(seed: u64, ample: bool) -> u64 {
    let mut pipeline = Pipeline::new(seed, ample);
    for _ in 0..150 {
        match pipeline.random.u8(..100) {
            0..25 => pipeline.write(),
            25..28 => pipeline.reconnect_producer(),
            28..31 => pipeline.reconnect_viewer(),
            31 => pipeline.restart_server(),
            32..40 => drop(pipeline.check(seed)),
            _ => pipeline.flow(),
        }
    }
    pipeline.job.end(Status::Failed, Some("exit code: 1"));
    let view = pipeline.claim.view();
    let settled = (0..1_000_000).find_map(|_| {
        pipeline.flow();
        pipeline.feed.view(view).unwrap().ending().map(|ending| ending.status)
    });
    assert_eq!(settled, Some(Status::Failed), "seed {seed}");
    let total = pipeline.feed.view(view).unwrap().output().total();
    assert_eq!(total, pipeline.truth.text.len() as u64, "seed {seed}");
    pipeline.check(seed)
}

#[test]
fn under_tight_caps_every_loss_is_marked_with_its_size() {
    let lossy = (0..1000).filter(|seed| run(*seed, false) > 0).count();
    assert!(lossy > 300, "the caps were too loose to test gaps: {lossy}");
}

#[test]
fn under_ample_caps_no_delay_disconnect_or_restart_loses_a_byte() {
    for seed in 0..100 {
        assert_eq!(run(seed, true), 0, "seed {seed}");
    }
}
