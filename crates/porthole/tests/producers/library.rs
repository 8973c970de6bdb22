//! The library's handle, pump and workflow, with a registry in this process: sound or broken.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use porthole_core::mask::Secrets;
use porthole_core::{
    Activity, Caller, Chunk, Config, Handle, MemoryRegistry, NoRegistry, Opener, Registry,
    RegistryError, Row, Scope,
};
use porthole_producer::{
    Channel, Finished, OffsetReader, OpenSpec, Outcome, Producer, Pump, Size, Slice, Status,
    SystemHost,
};

use crate::support::wait_for;

fn registry() -> (MemoryRegistry, Producer) {
    let config =
        Config { retain_bytes: 64 << 20, settled_retain_bytes: 64 << 20, ..Config::default() };
    let registry = MemoryRegistry::new(config, Arc::new(SystemHost));
    (registry.clone(), Producer::to_registry(Arc::new(registry)))
}

#[track_caller]
fn settled(registry: &MemoryRegistry, id: &str) -> (Row, Vec<Chunk>) {
    let row = wait_for(id, || {
        registry.get(id, &Caller::Everyone).ok().filter(|row| row.ending().is_some())
    });
    (row, registry.read(id, 0..u64::MAX, &Caller::Everyone).unwrap().chunks)
}

fn text(chunks: &[Chunk], channel: Option<Channel>) -> String {
    chunks.iter().filter(|chunk| chunk.channel == channel).map(|chunk| &*chunk.text).collect()
}

/// Gives its answers in turn, and then nothing.
struct Scripted(Channel, std::vec::IntoIter<io::Result<Slice>>);

impl OffsetReader for Scripted {
    fn read(&mut self, offset: u64) -> io::Result<Slice> {
        self.1.next().unwrap_or(Ok(Slice { next: offset, ..Slice::default() }))
    }

    fn channel(&self) -> Option<Channel> {
        Some(self.0)
    }
}

fn slice(bytes: &[u8], next: u64, lossy: bool) -> io::Result<Slice> {
    Ok(Slice { bytes: bytes.to_vec(), next, lossy })
}

fn in_parts(channel: Channel, text: &str, size: usize) -> Scripted {
    let mut next = 0;
    let parts = text.as_bytes().chunks(size).map(|part| {
        next += part.len() as u64;
        slice(part, next, false)
    });
    Scripted(channel, parts.collect::<Vec<_>>().into_iter())
}

/// Uses every producer, and gives what the work itself made.
fn work(producer: &Producer) -> io::Result<Vec<u8>> {
    let (mut made, mut job) = (Vec::new(), producer.open("job", "Work"));
    for step in 0..1000 {
        writeln!(made, "step {step}")?;
        writeln!(job, "step {step}")?;
        job.set_detail("working");
    }
    job.resize(Size::default());
    let source = in_parts(Channel::Stdout, &"pumped\n".repeat(1_000_000), 100_000);
    Pump::new(&job).source(source).run(|_| true)?;
    job.flush()?;
    job.complete();
    writeln!(job, "too late")?;
    let workflow = producer.workflow("Flow");
    workflow.phase("One");
    workflow.agent_started(1, "helper");
    workflow.agent_ended(1, Outcome::Cancelled);
    workflow.finish(Outcome::Failed);
    Ok(made)
}

/// Does this at the first write, or already at the opening.
#[derive(Clone, Copy)]
struct Broken(fn() -> !, bool);

impl Opener for Broken {
    fn open(&self, _: OpenSpec) -> Result<Handle, RegistryError> {
        if self.1 { self.0() } else { Ok(Arc::new(*self)) }
    }
}

#[rustfmt::skip]
impl Activity for Broken {
    fn id(&self) -> &str { self.0() }
    fn key(&self) -> &str { self.0() }
    fn append(&self, _: &str, _: Option<Channel>, _: bool) { self.0() }
    fn merge(&self, _: &Chunk) { self.0() }
    fn skip_to(&self, _: u64) { self.0() }
    fn resize(&self, _: Size) { self.0() }
    fn update_detail(&self, _: &str) { self.0() }
    fn end(&self, _: Status, _: Option<&str>) { self.0() }
}

#[test]
fn the_work_is_the_same_with_any_registry() {
    let panics = || std::panic::resume_unwind(Box::new("broken"));
    let hangs = || loop {
        std::thread::park();
    };
    let expected = work(&Producer::default()).unwrap();
    let broken: [Arc<dyn Opener>; 5] = [
        Arc::new(NoRegistry),
        Arc::new(Broken(panics, true)),
        Arc::new(Broken(panics, false)),
        Arc::new(Broken(hangs, true)),
        Arc::new(Broken(hangs, false)),
    ];
    for registry in broken {
        let producer = Producer::to_registry(registry);
        assert!(work(&producer).unwrap() == expected);
        assert!(producer.finish().is_err());
    }

    let (registry, producer) = registry();
    assert!(work(&producer).unwrap() == expected);
    let (row, chunks) = settled(&registry, "job-1");
    assert_eq!((row.status, text(&chunks, None).into_bytes()), (Status::Completed, expected));
    assert_eq!(text(&chunks, Some(Channel::Stdout)).len(), 7_000_000);
    let (row, chunks) = settled(&registry, "workflow-1");
    assert_eq!((row.status, row.detail.unwrap().as_str()), (Status::Failed, "error"));
    assert_eq!(text(&chunks, None), "▸ One\nagent #1 helper started\nagent #1 cancelled\n");
}

#[test]
fn the_pump_keeps_characters_and_secrets_whole_between_sources() {
    let (registry, producer) = registry();
    let job = producer.masking(Secrets::new(["hunter22"])).open("job", "Pump hunter22");
    let (out, err) =
        (in_parts(Channel::Stdout, "漢字 hunter22", 1), in_parts(Channel::Stderr, "é🙂", 1));
    let finished = Finished::default();
    std::thread::scope(|scope| {
        let mut pump = Pump::new(&job).source(out).source(err).every(Duration::from_secs(3600));
        let finished = &finished;
        scope.spawn(move || pump.run(|patience| finished.wait(patience)).unwrap());
        finished.set();
    });
    job.fail("hunter22 was wrong");
    let (row, chunks) = settled(&registry, "job-1");
    assert_eq!([row.label, row.detail.unwrap()], ["Pump [masked]", "[masked] was wrong"]);
    assert_eq!(text(&chunks, Some(Channel::Stdout)), "漢字 [masked]");
    assert_eq!(text(&chunks, Some(Channel::Stderr)), "é🙂");
}

#[test]
fn the_pump_marks_each_loss_and_an_error_ends_nothing() {
    let (registry, producer) = registry();
    let job = producer.open("job", "Lossy");
    let answers = vec![
        slice(b"a", 1, false),
        slice(b"b", 12, true),
        slice(b"", 12, true),
        slice(b"c", 13, false),
        Err(io::Error::other("gone")),
    ];
    let mut pump = Pump::new(&job).source(Scripted(Channel::Stdout, answers.into_iter()));
    assert_eq!(pump.run(|_| false).unwrap_err().to_string(), "gone");
    job.fail("exit code: 7");
    let (row, chunks) = settled(&registry, "job-1");
    let found: Vec<_> = chunks.iter().map(|it| (it.at, &*it.text, it.gap_before)).collect();
    assert_eq!(found, [(0, "a", false), (11, "b", false), (12, "c", true)]);
    assert_eq!(row.detail.unwrap(), "exit code: 7");
}

#[test]
fn a_mirror_that_is_dropped_says_why() {
    let (registry, producer) = registry();
    drop((producer.open("job", "Forgotten"), producer.workflow("Forgotten")));
    let job = producer.open("job", "Panics");
    let panics = move || {
        let _job = job;
        std::panic::resume_unwind(Box::new("broken"))
    };
    std::thread::spawn(panics).join().unwrap_err();
    let details =
        ["job-1", "workflow-1", "job-2"].map(|id| settled(&registry, id).0.detail.unwrap());
    assert_eq!(details, ["abandoned", "run abandoned", "panicked"]);
}

#[test]
fn an_activity_of_a_disposed_owner_does_not_go_to_its_namesake() {
    let (registry, producer) = registry();
    let old = registry.add_owner("s", &Scope::global()).unwrap();
    registry.dispose_owner("s");
    let new = registry.add_owner("s", &Scope::global()).unwrap();
    producer.open_with(OpenSpec::new("job", "Old").owned_by(&old)).complete();
    producer.open_with(OpenSpec::new("job", "New").owned_by(&new)).complete();
    assert_eq!(settled(&registry, "job-1").0.label, "New");
    assert!(producer.finish().is_err());
}
