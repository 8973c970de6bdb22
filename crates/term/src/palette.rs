//! Styles as CSS, with colours that stay legible on a light and on a dark page.

use std::fmt::Write;

use crate::style::{Attribute, Color, Style};

/// WCAG asks for 4.5; the margin covers tinted rows.
const TEXT_CONTRAST: f32 = 5.4;
/// Bars and frames need only be seen, and a faint track must stay fainter than its bar.
const GRAPHIC_CONTRAST: f32 = 1.4;

#[derive(Clone, Copy, PartialEq)]
struct Rgb([f32; 3]);

struct Theme {
    text: u32,
    page: u32,
    ansi: [u32; 16],
}

const LIGHT: Theme = Theme {
    text: 0x17202e,
    page: 0xfbfcfe,
    ansi: [
        0x17202e, 0xbd2130, 0x13733a, 0x8a5600, 0x0b5cc4, 0x8a36c4, 0x0a6c7c, 0xc9d1dc, 0x5b6879,
        0xc41e3a, 0x0f7535, 0x8f5b00, 0x1560d4, 0x9a30c0, 0x08707f, 0xffffff,
    ],
};

const DARK: Theme = Theme {
    text: 0xe3e9f2,
    page: 0x0d121a,
    ansi: [
        0x1c2431, 0xff7b82, 0x56c983, 0xe5b045, 0x62a9f8, 0xcb98fa, 0x4cc8d6, 0xc3ccd9, 0x8794a7,
        0xff9da1, 0x78e2a1, 0xf7cf72, 0x8cc3ff, 0xdfb8ff, 0x7de0ea, 0xffffff,
    ],
};

impl Rgb {
    fn from_hex(hex: u32) -> Self {
        let [_, channels @ ..] = hex.to_be_bytes();
        Self(channels.map(f32::from))
    }

    fn hex(self) -> u32 {
        self.0.iter().fold(0, |hex, channel| hex << 8 | (channel + 0.5) as u32)
    }

    fn mix(self, other: Self, share: f32) -> Self {
        Self([0, 1, 2].map(|i| self.0[i] + (other.0[i] - self.0[i]) * share))
    }

    /// Relative luminance plus WCAG's flare. A cubic stands in for the sRGB curve, within 0.002.
    fn brightness(self) -> f32 {
        let [r, g, b] = self.0.map(|c| c / 255.0).map(|c| c * (c * (c * 0.3053 + 0.6822) + 0.0125));
        0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05
    }

    fn contrast(self, other: Self) -> f32 {
        let ratio = self.brightness() / other.brightness();
        ratio.max(1.0 / ratio)
    }

    /// Moves towards black or white until it stands out from `ground`.
    fn legible_on(self, ground: Self, contrast: f32) -> Self {
        let (black, white) = (Self([0.0; 3]), Self([255.0; 3]));
        let end = if black.contrast(ground) > white.contrast(ground) { black } else { white };
        let mut steps = (0..20u8).map(|step| self.mix(end, f32::from(step) / 20.0));
        steps.find(|color| color.contrast(ground) >= contrast).unwrap_or(end)
    }
}

impl Theme {
    fn resolve(&self, color: Option<Color>, default: u32) -> Rgb {
        match color {
            None => Rgb::from_hex(default),
            Some(Color::Rgb(r, g, b)) => Rgb([r, g, b].map(f32::from)),
            Some(Color::Indexed(index @ ..16)) => Rgb::from_hex(self.ansi[usize::from(index)]),
            Some(Color::Indexed(index @ 232..)) => Rgb([f32::from(8 + 10 * (index - 232)); 3]),
            Some(Color::Indexed(index)) => {
                Rgb([36, 6, 1].map(|place| match (index - 16) / place % 6 {
                    0 => 0.0,
                    level => f32::from(55 + 40 * level),
                }))
            }
        }
    }

    /// The text's colour and its background.
    fn colors(&self, style: Style, contrast: f32) -> (u32, u32) {
        let (mut fg, mut bg) =
            (self.resolve(style.fg(), self.text), self.resolve(style.bg(), self.page));
        if style.has(Attribute::Inverse) {
            (fg, bg) = (bg, fg);
        }
        if style.has(Attribute::Dim) {
            fg = fg.mix(bg, 0.4);
        }
        (fg.legible_on(bg, contrast).hex(), bg.hex())
    }
}

impl Style {
    /// Whether `text` is only bars and frames, which [`Style::css`] lets stay faint.
    pub fn is_graphic(text: &str) -> bool {
        text.chars().all(|c| matches!(c, ' ' | '\u{2500}'..='\u{259f}'))
    }

    /// CSS declarations for this style. Colours follow the `color-scheme`, and the text's is moved
    /// as far as it takes to be legible on its background. Nothing blinks.
    pub fn css(self, graphic: bool) -> String {
        let contrast = if graphic { GRAPHIC_CONTRAST } else { TEXT_CONTRAST };
        let (light, dark) = (LIGHT.colors(self, contrast), DARK.colors(self, contrast));
        let has_ground = self.bg().is_some() || self.has(Attribute::Inverse);
        let mut css = String::new();
        if self.has(Attribute::Invisible) {
            css.push_str("color:transparent;");
        } else if has_ground || self.fg().is_some() || self.has(Attribute::Dim) {
            _ = write!(css, "color:light-dark(#{:06x},#{:06x});", light.0, dark.0);
        }
        if has_ground {
            _ = write!(css, "background-color:light-dark(#{:06x},#{:06x});", light.1, dark.1);
        }
        if self.has(Attribute::Bold) {
            css.push_str("font-weight:700;");
        }
        if self.has(Attribute::Italic) {
            css.push_str("font-style:italic;");
        }
        let lines = [
            (Attribute::Underline, " underline"),
            (Attribute::Strikethrough, " line-through"),
            (Attribute::Overline, " overline"),
        ];
        if lines.iter().any(|line| self.has(line.0)) {
            css.push_str("text-decoration-line:");
            css.extend(lines.iter().filter(|line| self.has(line.0)).map(|line| line.1));
        }
        css
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wcag_brightness(hex: u32) -> f64 {
        let [_, r, g, b] = hex
            .to_be_bytes()
            .map(|c| f64::from(c) / 255.0)
            .map(|c| if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) });
        0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05
    }

    #[test]
    fn every_pair_of_palette_colours_is_legible_in_both_themes() {
        for theme in [LIGHT, DARK] {
            for (fg, bg) in (0..=256).flat_map(|fg| (0..=256).map(move |bg| (fg, bg))) {
                let mut style = Style { fg, bg, attributes: 0 };
                style.set(Attribute::Dim, (fg + bg) % 2 == 0);
                let (text, ground) = theme.colors(style, TEXT_CONTRAST);
                let ratio = wcag_brightness(text) / wcag_brightness(ground);
                assert!(ratio.max(1.0 / ratio) >= 4.5, "{style:?}: {ratio}");
            }
        }
    }
}
