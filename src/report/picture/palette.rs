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
}

pub const PAPER: Colour = Colour::hex(0xffffff);
pub const INK: Colour = Colour::hex(0x1f2328);
pub const FAINT: Colour = Colour::hex(0x626b76);
pub const FRAME: Colour = Colour::hex(0xb8c0c9);
pub const GRID: Colour = Colour::hex(0xe9ecf0);
pub const BLUE: Colour = Colour::hex(0x3d7fc4);
pub const ORANGE: Colour = Colour::hex(0xe8650c);

/// From little at 0 to much at 1. It darkens steadily, so it needs no sight of hue.
pub fn ramp(share: f64) -> Colour {
    const STOPS: [u32; 5] = [0xe3eef8, 0xb7d7ec, 0x76b2dc, 0x3678bb, 0x173c7a];
    let place = share.clamp(0.0, 1.0) * (STOPS.len() - 1) as f64;
    let below = (place as usize).min(STOPS.len() - 2);
    let [from, to] = [below, below + 1].map(|stop| Colour::hex(STOPS[stop]).0.map(f64::from));
    Colour(std::array::from_fn(|channel| {
        (from[channel] + (to[channel] - from[channel]) * (place - below as f64)).round() as u8
    }))
}
