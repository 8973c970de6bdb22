//! The one way from an activity's output to a terminal: text, gaps and changes of size, in order.

use std::convert::Infallible;
use std::io;

use porthole_core::{Channel, Piece, Ring, TimeMark, Timed, Window};

use crate::render::Renderer;
use crate::screen::Size;
use crate::stretch::Stretch;
use crate::terminal::Terminal;

/// Whatever shows output as a terminal does.
pub trait Player {
    /// Why it could not.
    type Error;

    /// Takes the next text.
    fn text(&mut self, text: &str) -> Result<(), Self::Error>;

    /// Marks lost output, of this many bytes if known.
    fn gap(&mut self, bytes: Option<u64>) -> Result<(), Self::Error>;

    /// Changes the screen's size for the text that follows.
    fn resize(&mut self, size: Size) -> Result<(), Self::Error>;

    /// Says when the text that follows was written. The default has no use for that.
    fn time(&mut self, _at: u64) {}

    /// Says where the text that follows came from. Likewise.
    fn channel(&mut self, _channel: Option<Channel>) {}
}

/// How far a [`Player`] has been fed. It takes each byte once, however what it is given overlaps.
#[derive(Clone, Copy, Debug)]
pub struct Playback {
    offset: u64,
    end: u64,
    /// The player's size, once the output has told it.
    size: Option<Size>,
}

impl Playback {
    /// For a player that stands at this offset.
    pub fn at(offset: u64) -> Self {
        Self { offset, end: u64::MAX, size: None }
    }

    /// The same, playing nothing from `end` on.
    pub fn until(self, end: u64) -> Self {
        Self { end, ..self }
    }

    /// The offset of the next byte that it wants.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Plays what is new in `ring`.
    pub fn play_ring<P: Player>(&mut self, ring: &Ring, player: &mut P) -> Result<(), P::Error> {
        let mut played = Ok(());
        let times = ring.times().within(self.offset..ring.total());
        let mut marks = &times[..];
        ring.walk(self.offset, |piece| self.play_dated(piece, &mut marks, player, &mut played));
        played
    }

    /// Plays what is new in `window`.
    pub fn play_window<P: Player>(
        &mut self,
        window: &Window,
        player: &mut P,
    ) -> Result<(), P::Error> {
        let mut played = Ok(());
        window.walk(self.offset, |piece| self.play(piece, player, &mut played));
        played
    }

    /// The same with its times.
    pub fn play_timed<P: Player>(
        &mut self,
        window: &Timed<Window>,
        player: &mut P,
    ) -> Result<(), P::Error> {
        let (mut played, mut marks) = (Ok(()), &window.times[..]);
        window
            .value
            .walk(self.offset, |piece| self.play_dated(piece, &mut marks, player, &mut played));
        played
    }

    /// Plays a piece, cut where its time changes, and takes the marks that it has used.
    fn play_dated<P: Player>(
        &mut self,
        piece: Piece,
        marks: &mut &[TimeMark],
        player: &mut P,
        played: &mut Result<(), P::Error>,
    ) {
        let Piece::Text { mut text, channel, size } = piece else {
            return self.play(piece, player, played);
        };
        while !text.is_empty() && self.offset < self.end && played.is_ok() {
            let due;
            (due, *marks) =
                marks.split_at(marks.partition_point(|mark| mark.offset <= self.offset));
            due.last().into_iter().for_each(|mark| player.time(mark.at));
            let length =
                marks.first().map_or(u64::MAX, |next| next.offset.saturating_sub(self.offset));
            let part;
            (part, text) =
                text.split_at(text.ceil_char_boundary(length.clamp(1, text.len() as u64) as usize));
            self.play(Piece::Text { text: part, channel, size }, player, played);
        }
    }

    fn play<P: Player>(&mut self, piece: Piece, player: &mut P, played: &mut Result<(), P::Error>) {
        let room = self.end.saturating_sub(self.offset);
        if room == 0 || played.is_err() {
            return;
        }
        *played = match piece {
            Piece::Gap(bytes) => {
                let bytes = bytes.map(|bytes| bytes.min(room));
                self.offset += bytes.unwrap_or(0);
                player.gap(bytes)
            }
            Piece::Text { text, size, channel } => {
                player.channel(channel);
                let wanted = room.min(text.len() as u64);
                self.offset += wanted;
                let size = size.map(|size| Size { cols: size.cols, rows: size.rows });
                let resized = size.filter(|size| self.size.replace(*size) != Some(*size));
                let resized = resized.map_or(Ok(()), |size| player.resize(size));
                resized
                    .and_then(|()| player.text(&text[..text.floor_char_boundary(wanted as usize)]))
            }
        };
    }
}

impl Player for Terminal {
    type Error = Infallible;

    fn text(&mut self, text: &str) -> Result<(), Infallible> {
        self.write(text);
        Ok(())
    }

    fn gap(&mut self, bytes: Option<u64>) -> Result<(), Infallible> {
        Terminal::gap(self, bytes);
        Ok(())
    }

    fn resize(&mut self, size: Size) -> Result<(), Infallible> {
        Terminal::resize(self, size);
        Ok(())
    }

    fn time(&mut self, at: u64) {
        self.set_time(at);
    }
}

impl Player for Stretch {
    type Error = Infallible;

    fn text(&mut self, text: &str) -> Result<(), Infallible> {
        self.write(text, None);
        Ok(())
    }

    fn gap(&mut self, bytes: Option<u64>) -> Result<(), Infallible> {
        Stretch::gap(self, bytes);
        Ok(())
    }

    fn resize(&mut self, size: Size) -> Result<(), Infallible> {
        self.write("", Some(size));
        Ok(())
    }

    fn time(&mut self, at: u64) {
        self.set_time(at);
    }
}

impl<W: io::Write> Player for Renderer<W> {
    type Error = io::Error;

    fn text(&mut self, text: &str) -> io::Result<()> {
        self.write(text)
    }

    fn gap(&mut self, bytes: Option<u64>) -> io::Result<()> {
        Renderer::gap(self, bytes)
    }

    fn resize(&mut self, size: Size) -> io::Result<()> {
        Renderer::resize(self, size)
    }

    fn time(&mut self, at: u64) {
        self.set_time(at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Format;

    #[test]
    fn each_byte_is_played_once_at_its_size_and_up_to_the_end() {
        let mut ring = Ring::new(usize::MAX);
        let mut screen = Renderer::new(Format::Text, Size::default(), Vec::new());
        let mut playback = Playback::at(2).until(20);
        ring.resize(porthole_core::Size { cols: 4, rows: 5 });
        ring.append("--abcdef\rX\n", None, false);
        playback.play_ring(&ring, &mut screen).unwrap();
        ring.skip_to(16);
        ring.append("end\nand more", None, false);
        playback.play_window(&ring.window(0..99, 99), &mut screen).unwrap();
        playback.play_ring(&ring, &mut screen).unwrap();
        assert_eq!(playback.offset(), 20);
        assert_eq!(screen.finish().unwrap(), b"abcdXf\n[porthole: 5 bytes lost]\nend\n");
    }
}
