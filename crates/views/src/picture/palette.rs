//! The colours of pictures.

/// Red, green, blue and opacity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Colour(pub [u8; 4]);

impl Colour {
    /// From `0xRRGGBB`.
    pub const fn hex(rgb: u32) -> Self {
        Self((rgb << 8 | 0xff).to_be_bytes())
    }

    pub fn faded(mut self, opacity: f32) -> Self {
        self.0[3] = (255.0 * opacity).round() as u8;
        self
    }

    /// With `share` of `other` in it.
    pub fn mixed(self, other: Self, share: f64) -> Self {
        let [from, to] = [self, other].map(|it| it.0.map(f64::from));
        let channel = |it: usize| (from[it] + (to[it] - from[it]) * share).round() as u8;
        Self(std::array::from_fn(channel))
    }
}

pub const BACKGROUND: Colour = Colour::hex(0xffffff);
pub const TEXT: Colour = Colour::hex(0x1f2328);
pub const FAINT: Colour = Colour::hex(0x626b76);
pub const FRAME: Colour = Colour::hex(0xb8c0c9);
pub const GRID: Colour = Colour::hex(0xe9ecf0);
pub const BLUE: Colour = Colour::hex(0x3d7fc4);
pub const ORANGE: Colour = Colour::hex(0xe8650c);
pub const GREEN: Colour = Colour::hex(0x2c974b);
pub const PURPLE: Colour = Colour::hex(0x8250df);
pub const RED: Colour = Colour::hex(0xd1242f);
/// Light enough for [`TEXT`] on them, and none of them a colour that marks a fault.
pub const BARS: [Colour; 8] = [
    Colour::hex(0x74aee6),
    Colour::hex(0xf2b866),
    Colour::hex(0x7fc98f),
    Colour::hex(0xc0a2e8),
    Colour::hex(0x62c9c9),
    Colour::hex(0xeba0c0),
    Colour::hex(0xcfd06a),
    Colour::hex(0xc7a58c),
];

/// From little at 0 to much at 1. It darkens steadily, so it needs no sight of hue.
pub fn ramp(share: f64) -> Colour {
    const STOPS: [u32; 5] = [0xe3eef8, 0xb7d7ec, 0x76b2dc, 0x3678bb, 0x173c7a];
    let place = share.clamp(0.0, 1.0) * (STOPS.len() - 1) as f64;
    let below = (place as usize).min(STOPS.len() - 2);
    Colour::hex(STOPS[below]).mixed(Colour::hex(STOPS[below + 1]), place - below as f64)
}
