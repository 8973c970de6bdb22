//! A Rust program that mirrors its work.

use std::io::Write;

fn main() -> std::io::Result<()> {
    let mut job = porthole_producer::Producer::discover().open("math", "Squares");
    for n in 1..=3 {
        writeln!(job, "{n}² = {}", n * n)?;
    }
    job.complete();
    Ok(())
}
