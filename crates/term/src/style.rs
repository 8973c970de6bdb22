//! How text looks.

/// A colour that the output chose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    /// An entry of the 256-colour palette.
    Indexed(u8),
    /// Red, green and blue.
    Rgb(u8, u8, u8),
}

const RGB: u32 = 1 << 24;

impl Color {
    /// Never zero, which stands for the default colour, and small for the common ones.
    pub(crate) fn pack(self) -> u32 {
        match self {
            Self::Indexed(index) => u32::from(index) + 1,
            Self::Rgb(r, g, b) => RGB | u32::from_be_bytes([0, r, g, b]),
        }
    }

    fn unpack(packed: u32) -> Option<Self> {
        let [_, r, g, b] = packed.to_be_bytes();
        match packed {
            0 => None,
            RGB.. => Some(Self::Rgb(r, g, b)),
            _ => Some(Self::Indexed((packed - 1) as u8)),
        }
    }
}

/// An on-or-off property of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Attribute {
    Bold,
    Dim,
    Italic,
    Underline,
    Blink,
    Inverse,
    Invisible,
    Strikethrough,
    Overline,
}

impl Attribute {
    pub(crate) const NAMED: [(Self, &str); 9] = [
        (Self::Bold, "bold"),
        (Self::Dim, "dim"),
        (Self::Italic, "italic"),
        (Self::Underline, "underline"),
        (Self::Blink, "blink"),
        (Self::Inverse, "inverse"),
        (Self::Invisible, "invisible"),
        (Self::Strikethrough, "strikethrough"),
        (Self::Overline, "overline"),
    ];
}

/// Colours and attributes, as written: bold does not brighten, and inverse does not swap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Style {
    pub(crate) fg: u32,
    pub(crate) bg: u32,
    pub(crate) attributes: u32,
}

impl Style {
    /// The text's colour, unless it is the default.
    pub fn fg(self) -> Option<Color> {
        Color::unpack(self.fg)
    }

    /// The background, unless it is the default.
    pub fn bg(self) -> Option<Color> {
        Color::unpack(self.bg)
    }

    /// Whether the attribute is on.
    pub fn has(self, attribute: Attribute) -> bool {
        self.attributes & (1 << attribute as u32) != 0
    }

    /// Whether nothing is set.
    pub fn is_plain(self) -> bool {
        self.fg | self.bg | self.attributes == 0
    }

    pub(crate) fn set(&mut self, attribute: Attribute, on: bool) {
        let bit = 1 << attribute as u32;
        self.attributes = if on { self.attributes | bit } else { self.attributes & !bit };
    }
}

/// What text is written with: a style, and the id of a link or zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Pen {
    pub style: Style,
    pub link: u32,
}

impl Pen {
    pub const PLAIN: Self = Self { style: Style { fg: 0, bg: 0, attributes: 0 }, link: 0 };

    /// Erased cells keep the background alone.
    pub fn eraser(self) -> Self {
        Self { style: Style { bg: self.style.bg, ..Style::default() }, link: 0 }
    }
}
