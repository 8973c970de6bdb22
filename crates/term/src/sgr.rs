//! Select Graphic Rendition: `CSI … m`.

mod memo;

pub(crate) use memo::Memo;

use crate::style::Attribute::*;
use crate::style::{Color, Style};

#[inline]
pub(crate) fn apply(style: &mut Style, params: &vte::Params) {
    let indexed = |index: u16| Color::Indexed(index as u8).pack();
    let mut params = params.iter();
    while let Some([code, sub @ ..]) = params.next() {
        match *code {
            0 => *style = Style::default(),
            1 => style.set(Bold, true),
            2 => style.set(Dim, true),
            3 => style.set(Italic, true),
            4 => style.set(Underline, sub.first() != Some(&0)),
            5 | 6 => style.set(Blink, true),
            7 => style.set(Inverse, true),
            8 => style.set(Invisible, true),
            9 => style.set(Strikethrough, true),
            21 => style.set(Underline, true),
            22 => {
                style.set(Bold, false);
                style.set(Dim, false);
            }
            23 => style.set(Italic, false),
            24 => style.set(Underline, false),
            25 => style.set(Blink, false),
            27 => style.set(Inverse, false),
            28 => style.set(Invisible, false),
            29 => style.set(Strikethrough, false),
            30..=37 => style.fg = indexed(code - 30),
            39 => style.fg = 0,
            40..=47 => style.bg = indexed(code - 40),
            49 => style.bg = 0,
            53 => style.set(Overline, true),
            55 => style.set(Overline, false),
            90..=97 => style.fg = indexed(code - 90 + 8),
            100..=107 => style.bg = indexed(code - 100 + 8),
            // The underline's colour, 58, is read only so that its arguments are not taken for codes.
            38 | 48 | 58 => match (code, extended_color(sub, &mut params)) {
                (38, Some(color)) => style.fg = color.pack(),
                (48, Some(color)) => style.bg = color.pack(),
                _ => {}
            },
            _ => {}
        }
    }
}

/// The arguments follow either after colons, in `sub`, or after semicolons, in `rest`.
fn extended_color(sub: &[u16], rest: &mut vte::ParamsIter) -> Option<Color> {
    let byte = |value: u16| u8::try_from(value).ok();
    let rgb = |r, g, b| Some(Color::Rgb(byte(r)?, byte(g)?, byte(b)?));
    let mut next = || rest.next()?.first().copied();
    match *sub {
        [] => match next()? {
            5 => byte(next()?).map(Color::Indexed),
            2 => rgb(next()?, next()?, next()?),
            _ => None,
        },
        [5, index, ..] => byte(index).map(Color::Indexed),
        [2, r, g, b] | [2, _, r, g, b, ..] => rgb(r, g, b),
        _ => None,
    }
}
