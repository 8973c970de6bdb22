//! The terminal, through its public interface.

mod bad_input;
mod corpus;
mod history;
#[cfg(not(target_arch = "wasm32"))]
mod properties;
mod sequences;

use porthole_term::{Format, Renderer, Size, Terminal};

fn render_on(size: Size, format: Format, input: &str) -> String {
    let mut renderer = Renderer::new(format, size, Vec::new());
    renderer.write(input).unwrap();
    String::from_utf8(renderer.finish().unwrap()).unwrap()
}

fn render(format: Format, input: &str) -> String {
    render_on(Size::default(), format, input)
}

fn texts(terminal: &mut Terminal) -> Vec<String> {
    let lines = terminal.lines();
    lines.iter(lines.range()).map(|line| line.text.to_owned()).collect()
}

/// Everything that a viewer can learn, in a form that compares.
fn dump(terminal: &mut Terminal) -> Vec<String> {
    let lines = terminal.lines();
    let entries = lines.iter(lines.range()).map(|line| {
        let spans: Vec<_> = line.spans().collect();
        format!("{:?}", (line.index, line.number, line.kind, line.continued, line.ends, spans))
    });
    entries.chain(lines.groups().map(|group| format!("{group:?}"))).collect()
}
