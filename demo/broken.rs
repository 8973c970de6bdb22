//! Does not compile, so that the demo has a real failure to show.

fn main() {
    let lines = vec![String::from("first"), String::from("second")];
    let archived = lines;
    println!("{} lines, {} archived", lines.len(), archived.len());
}
