//! The terminal, through its public interface.

mod bad_input;
mod corpus;
#[cfg(not(target_arch = "wasm32"))]
mod glances;
mod history;
#[cfg(not(target_arch = "wasm32"))]
mod properties;
mod sequences;
mod times;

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
