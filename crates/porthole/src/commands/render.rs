//! `porthole render`: what a terminal would show for a file of output.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::value_parser;
use porthole_term::{Renderer, Size};

const READ_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  porthole render build.log --format html > build.html")]
pub struct Args {
    /// The output to render; standard input if absent or `-`
    file: Option<PathBuf>,
    /// The terminal's width [default: none, or 120 where lines end in CR LF]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = value_parser!(u16).range(i64::from(Size::MIN.cols)..=i64::from(Size::MAX.cols)))]
    cols: Option<u16>,
    /// The terminal's height
    #[arg(long, value_name = "N", default_value_t = Size::default().rows)]
    #[arg(value_parser = value_parser!(u16).range(i64::from(Size::MIN.rows)..=i64::from(Size::MAX.rows)))]
    rows: u16,
    /// What to print
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Plain text
    Text,
    /// JSON: for each line, its styled runs
    Spans,
    /// A page with colours and links
    Html,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let format = match args.format {
        Format::Text => porthole_term::Format::Text,
        Format::Spans => porthole_term::Format::Spans,
        Format::Html => porthole_term::Format::Html,
    };
    let out = BufWriter::with_capacity(READ_BYTES, io::stdout().lock());
    let renderer = Renderer::new(
        format,
        Size { cols: args.cols.unwrap_or(Size::UNKNOWN.cols), rows: args.rows },
        out,
    );
    let result = match args.file.filter(|path| path.as_os_str() != "-") {
        Some(path) => File::open(&path)
            .and_then(|file| render(file, renderer))
            .with_context(|| format!("cannot render {}", path.display())),
        None => render(io::stdin().lock(), renderer).context("cannot render standard input"),
    };
    match result {
        // The reader, such as `head`, has had enough.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => {}
        result => result?,
    }
    Ok(ExitCode::SUCCESS)
}

fn render(mut input: impl Read, mut renderer: Renderer<impl Write>) -> io::Result<()> {
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let mut bytes = vec![0; READ_BYTES];
    // No byte decodes to more than the three of U+FFFD.
    let mut text = String::with_capacity(4 * READ_BYTES);
    loop {
        let count = input.read(&mut bytes)?;
        text.clear();
        _ = decoder.decode_to_string(&bytes[..count], &mut text, count == 0);
        renderer.write(&text)?;
        if count == 0 {
            return renderer.finish().map(drop);
        }
        renderer.get_mut().flush()?;
    }
}
