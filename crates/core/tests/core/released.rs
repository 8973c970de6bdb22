//! Today's feed and shipment, against the frames that a released server sent and took.

use std::collections::BTreeMap;
use std::task::Waker;

use porthole_core::frames::produce::{ProducerMessage, Receipt};
use porthole_core::frames::watch::{self, ServerMessage};
use porthole_core::frames::{Packet, to_json};
use porthole_core::{feed::Feed, *};
use serde_json::{Value, json};

use crate::support::{World, shown, test};

struct Release {
    frames: &'static str,
    binary: &'static [u8],
    served: &'static str,
}

const RELEASES: &[Release] = &[Release {
    frames: include_str!("../../../../tests/fixtures/released/4568cad/frames.json"),
    binary: include_bytes!("../../../../tests/fixtures/released/4568cad/frames.bin"),
    served: include_str!("../../../../tests/fixtures/released/4568cad/history/served.json"),
}];

enum Sent {
    ByPeer(Packet),
    ByServer(Packet),
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

impl Release {
    /// The messages of each socket on which `key` is `value`.
    fn sockets(&self, key: &str, value: &str) -> Vec<Vec<Sent>> {
        let read = |message: &Value| {
            let place = |end: usize| message["binary"][end].as_u64().unwrap() as usize;
            let packet = match message["text"].as_str() {
                Some(text) => Packet::Text(text.to_owned()),
                None => Packet::Binary(self.binary[place(0)..place(1)].to_vec()),
            };
            if message["from"] == "peer" { Sent::ByPeer(packet) } else { Sent::ByServer(packet) }
        };
        let all = parse(self.frames);
        let chosen = items(&all).iter().filter(|socket| socket[key] == value);
        chosen.map(|socket| items(&socket["messages"]).iter().map(read).collect()).collect()
    }
}

/// A row's output as the release served it over HTTP, written as [`shown`] writes it.
fn served_output(served: &Value, row: &Value) -> String {
    let output = &served[format!("/api/activities/{}/output?from=0", text(&row["id"]))];
    let (mut whole, mut reached) = (String::new(), 0);
    let end = json!({"at": output["next"], "end": output["next"], "text": ""});
    for chunk in items(&output["chunks"]).iter().chain([&end]) {
        match chunk["at"].as_u64().unwrap() - reached {
            0 if chunk["gapBefore"] == true => whole += "[lost]",
            0 => {}
            bytes => whole += &format!("[{bytes} lost]"),
        }
        whole += text(&chunk["text"]);
        reached = chunk["end"].as_u64().unwrap();
    }
    whole
}

/// Sends a message to the stream that today's feed has in place of the recorded one.
fn renamed(mut message: ServerMessage, streams: &BTreeMap<String, String>) -> ServerMessage {
    if let ServerMessage::Item { stream_id, .. }
    | ServerMessage::End { stream_id }
    | ServerMessage::Error { stream_id, .. } = &mut message
    {
        *stream_id = streams[stream_id].clone();
    }
    message
}

#[test]
fn a_feed_asks_as_a_released_page_did_and_merges_the_answers_to_the_same_text() {
    for release in RELEASES {
        let (served, mut feed) = (parse(release.served), Feed::new(1 << 20));
        let (mut asked, mut streams, mut claims) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
        feed.connected();
        for sent in release.sockets("peer", "page").remove(0) {
            match sent {
                Sent::ByPeer(Packet::Text(open)) if parse(&open)["type"] == "open" => {
                    let open = parse(&open);
                    if open["endpoint"] == watch::EVENTS {
                        feed.follow_events();
                    } else if open["endpoint"] == watch::OBSERVE {
                        let name = text(&open["payload"]["args"]["request"]["activityId"]);
                        claims.insert(name.to_owned(), feed.observe(name));
                    }
                    asked.extend(feed.take_outbox().iter().map(|it| parse(&to_json(it))));
                    let is_same = |it: &&Value| {
                        (&it["endpoint"], &it["payload"]) == (&open["endpoint"], &open["payload"])
                    };
                    let today = asked.iter().find(is_same);
                    let today = today.unwrap_or_else(|| panic!("{open} is not among {asked:?}"));
                    streams.insert(text(&open["streamId"]).into(), text(&today["streamId"]).into());
                }
                Sent::ByPeer(_) => {}
                Sent::ByServer(packet) => {
                    feed.receive(renamed(ServerMessage::decode(&packet).unwrap(), &streams));
                }
            }
        }

        let view = |name: &str| feed.view(claims[name].view()).unwrap();
        let rows = items(&served["/api/activities"]);
        assert_eq!(feed.roster().rows().count(), rows.len());
        for row in rows {
            let key = text(&row["key"]);
            let listed = parse(&to_json(feed.roster().find(key).unwrap()));
            row.as_object().unwrap().iter().for_each(|(name, it)| assert_eq!(&listed[name], it));
            assert_eq!(shown(view(key).output()), served_output(&served, row));
            assert_eq!(view(key).status().as_str(), row["status"]);
            assert_eq!(view(key).detail(), row["detail"].as_str());
        }
        assert_eq!(view("nothing-1").error().unwrap().code, "unknown_activity");
        assert_eq!(
            feed.roster().sessions().get("build").unwrap().title,
            Some("Nightly 构建".into())
        );
        let live = feed.events().live_of_task("task-2");
        let lines = items(&served["/api/events?task=task-2"]["rows"]).iter();
        assert!(live.iter().map(|it| &*it.row.line).eq(lines.map(|row| text(&row["line"]))));
    }
}

/// One job, done again by today's producer.
struct Job {
    handle: Handle,
    shipment: Shipment,
    /// What a server would hold of the output that was shipped.
    shipped: Ring,
    is_complete: bool,
}

impl Job {
    fn open(world: &World, spec: OpenSpec) -> Self {
        let handle = world.registry.open(spec).unwrap();
        let reader = world.registry.reader(handle.key(), &Caller::Everyone, Waker::noop().clone());
        let shipment = Shipment::new(reader.unwrap(), Pace { flush_ms: 0, ..Shipment::PACE });
        Self { handle, shipment, shipped: Ring::new(1 << 20), is_complete: false }
    }

    /// Ships what is due. A released server refuses a key that it does not know, so each JSON
    /// message has to be one that the released producer sent.
    fn ship(&mut self, released: &[Value]) {
        while let Some(message) = self.shipment.next(0) {
            match message.encode() {
                Packet::Text(json) => assert!(released.contains(&parse(&json)), "{json} is new"),
                Packet::Binary(bytes) => {
                    let (_, output) = frames::binary::decode(&bytes).unwrap();
                    output.chunks.iter().for_each(|chunk| self.shipped.merge(chunk));
                }
            }
        }
    }
}

#[test]
fn a_shipment_says_what_a_released_producer_said_and_takes_the_receipts_that_it_got() {
    for release in RELEASES {
        let (served, world) = (parse(release.served), World::default());
        // A start that lies ahead of the clock would not be kept.
        world.pass(served["/api/activities"][0]["startedAt"].as_u64().unwrap() + 3_600_000);
        let sent: Vec<_> = release.sockets("route", "/api/produce").into_iter().flatten().collect();
        let as_json = |sent: &Sent| match sent {
            Sent::ByPeer(Packet::Text(json)) => Some(parse(json)),
            _ => None,
        };
        let released: Vec<_> = sent.iter().filter_map(as_json).collect();
        let mut jobs = BTreeMap::<String, Job>::new();
        for sent in sent {
            let message = match sent {
                Sent::ByPeer(Packet::Text(json)) => serde_json::from_str(&json).unwrap(),
                Sent::ByPeer(Packet::Binary(it)) => ProducerMessage::from_binary(&it).unwrap(),
                Sent::ByServer(packet) => {
                    let Packet::Text(json) = packet else { panic!("a receipt is JSON") };
                    let receipt: Receipt = serde_json::from_str(&json).unwrap();
                    let job = jobs.get_mut(receipt.stream_id()).unwrap();
                    let delivery = job.shipment.receive(receipt);
                    job.is_complete = delivery == Delivery::Complete;
                    assert!(job.is_complete || delivery == Delivery::Advanced, "{json}");
                    job.ship(&released);
                    continue;
                }
            };
            let Some(stream) = message.stream_id().map(str::to_owned) else { continue };
            if let ProducerMessage::Open { activity, .. } = message {
                if let Some(session) = &activity.session {
                    world.registry.add_owner(session, &Scope::global()).unwrap();
                }
                let job = jobs.entry(stream.clone());
                job.or_insert_with(|| Job::open(&world, *activity)).shipment.restart();
            } else {
                message.apply(&*jobs[&stream].handle).unwrap();
            }
            jobs.get_mut(&stream).unwrap().ship(&released);
        }

        assert_eq!(jobs.len(), 5);
        for (key, job) in jobs {
            let row = items(&served["/api/activities"]).iter().find(|row| row["key"] == *key);
            assert!(job.is_complete);
            assert_eq!(shown(&job.shipped), served_output(&served, row.unwrap()));
        }
    }
}
