//! Every colour of the pages and the pictures. A picture is drawn in the light theme.

/// Red, green, blue and opacity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Colour(pub [u8; 4]);

impl Colour {
    pub const fn faded(mut self, opacity: f32) -> Self {
        self.0[3] = (255.0 * opacity + 0.5) as u8;
        self
    }

    /// Mixes in `share` of `other`.
    pub fn mixed(self, other: Self, share: f64) -> Self {
        let [from, to] = [self, other].map(|it| it.0.map(f64::from));
        let channel = |it: usize| (from[it] + (to[it] - from[it]) * share).round() as u8;
        Self(std::array::from_fn(channel))
    }

    pub fn css(self) -> String {
        format!("#{:06x}", u32::from_be_bytes(self.0) >> 8)
    }
}

const fn hex(rgb: u32) -> Colour {
    Colour((rgb << 8 | 0xff).to_be_bytes())
}

pub const BACKGROUND: Colour = hex(0xffffff);
pub const GRID: Colour = hex(0xeceef2);
pub const TEXT: Colour = hex(0x1c2230);
pub const FAINT: Colour = hex(0x646d7e);
pub const GOOD: Colour = hex(0x17803d);
pub const WARNING: Colour = hex(0xb25e00);
pub const RED: Colour = hex(0xd02a2a);
pub const BLUE: Colour = hex(0x2f6fde);
pub const ORANGE: Colour = hex(0xe07b12);
pub const GREEN: Colour = hex(0x119a7a);
pub const PURPLE: Colour = hex(0x9a4fd0);
/// A picture's borders are half as thick as a page's, so they are darker.
pub const FRAME: Colour = hex(0xb8c0c9);

/// A colour in the light theme, and in the dark one.
type Themed = [Colour; 2];

pub const NAMED: [(&str, Themed); 11] = [
    ("background", [BACKGROUND, hex(0x16191f)]),
    ("panel", [hex(0xf5f6f8), hex(0x1e222a)]),
    ("grid", [GRID, hex(0x232832)]),
    ("rule", [hex(0xd8dce3), hex(0x343b47)]),
    ("text", [TEXT, hex(0xe6e9ef)]),
    ("faint", [FAINT, hex(0x9aa3b3)]),
    ("accent", [hex(0x2563d8), hex(0x6ea4ff)]),
    ("picked", [hex(0xdfeafd), hex(0x25375a)]),
    ("good", [GOOD, hex(0x4fc97d)]),
    ("warning", [WARNING, hex(0xf0a63c)]),
    ("bad", [RED, hex(0xff6f6f)]),
];
/// The colours of curves that share a plot.
pub const SERIES: [Themed; 4] = [
    [BLUE, hex(0x6ea4ff)],
    [ORANGE, hex(0xf5a54a)],
    [GREEN, hex(0x3fcfa8)],
    [PURPLE, hex(0xc48ef0)],
];
/// The stops of [`ramp`]. Their lightness changes steadily, so reading them needs no sight of hue.
pub const HEAT: [Themed; 4] = [
    [hex(0xd5e5f7), hex(0x263455)],
    [hex(0x6fb1d8), hex(0x2f6fae)],
    [hex(0x3567b5), hex(0x4cc2b4)],
    [hex(0x2a1b6b), hex(0xf6ee8d)],
];
/// The colours of scopes and spans. [`TEXT`] can be read on each, and none marks a fault.
pub const SLICES: [Themed; 12] = [
    [hex(0x8db7f2), hex(0x3865a8)],
    [hex(0xf5b971), hex(0x9c6220)],
    [hex(0x86d2a4), hex(0x2c7a50)],
    [hex(0xc5a5ee), hex(0x7150a6)],
    [hex(0xf4a3ad), hex(0xa04553)],
    [hex(0x7bd0d9), hex(0x21767f)],
    [hex(0xdfd06e), hex(0x7d701f)],
    [hex(0xeba6d8), hex(0x96457f)],
    [hex(0xb2d57d), hex(0x55772a)],
    [hex(0xa5abf0), hex(0x5058ae)],
    [hex(0xd9b59a), hex(0x86603f)],
    [hex(0xa9c0cd), hex(0x4d6675)],
];

/// A picture has no tooltips, so it uses only the slices' colours that a legend can tell apart.
pub fn bar_colours() -> [Colour; 8] {
    [0, 1, 2, 3, 5, 7, 6, 10].map(|index| SLICES[index][0])
}

/// The shade of a heatmap's cell, from little at 0 to much at 1.
pub fn ramp(share: f64) -> Colour {
    let place = share.clamp(0.0, 1.0) * (HEAT.len() - 1) as f64;
    let below = (place as usize).min(HEAT.len() - 2);
    HEAT[below][0].mixed(HEAT[below + 1][0], place - below as f64)
}
