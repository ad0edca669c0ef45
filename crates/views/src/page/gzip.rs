//! One gzip member, packed on all cores. Browsers read no second member.

use std::io::{self, Write};

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

use super::columns::Plane;
use scopestats_compute::cores;

/// Higher levels take twice as long, and gain under 2% on columns of numbers.
const LEVEL: u32 = 4;
/// A longer plane gets blocks of its own, and so a code that suits it.
const SHORT: usize = 4096;
/// Deflate, with no name, time or system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// An empty block that is marked as the last.
const LAST_BLOCK: [u8; 2] = [3, 0];
/// An estimate packs one deflate window in each stride.
const WINDOW: usize = 32 << 10;
const STRIDE: usize = 16 * WINDOW;

/// The planes, one after another.
pub fn pack(planes: &[Plane]) -> io::Result<Vec<u8>> {
    let (mut packed, mut whole) = (HEADER.to_vec(), Crc::new());
    for part in cores::map(parts(planes), |part| deflate(part.iter().map(|it| &it[..]))) {
        packed.extend(part?);
    }
    planes.iter().for_each(|plane| whole.update(plane));
    packed.extend(LAST_BLOCK);
    packed.extend([whole.sum(), whole.amount()].map(u32::to_le_bytes).concat());
    Ok(packed)
}

/// About how long [`pack`] would make them.
pub fn estimate(planes: &[Plane]) -> io::Result<usize> {
    let of_part = |part: &[Plane]| {
        let strides = || part.iter().flat_map(|plane| plane.chunks(STRIDE));
        let windows = || strides().map(|it| &it[it.len().saturating_sub(WINDOW)..]);
        let all: usize = strides().map(<[u8]>::len).sum();
        let sampled: usize = windows().map(<[u8]>::len).sum();
        Ok((deflate(windows())?.len() as f64 * all as f64 / sampled.max(1) as f64) as usize)
    };
    cores::map(parts(planes), of_part).into_iter().sum()
}

/// Each long plane, and each run of short ones.
fn parts(planes: &[Plane]) -> Vec<&[Plane]> {
    (planes.chunk_by(|one, next| one.len().max(next.len()) <= SHORT)).collect()
}

/// Whole blocks that end at a byte's edge, none marked as the last, so that more can follow.
fn deflate<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> io::Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(LEVEL));
    for piece in pieces {
        encoder.write_all(piece)?;
    }
    encoder.flush_finish()
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn planes_of_any_length_come_back_in_order_and_about_as_long_as_estimated() {
        let byte = |at: u64| (at.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_pow(3) >> 60) as u8;
        let planes = [0, 5, SHORT, SHORT + 1, 7, STRIDE + 9, 0, 1]
            .map(|len| Plane::from_iter((len..2 * len).map(|at| byte(at as u64))));
        let (packed, mut unpacked) = (pack(&planes).unwrap(), Vec::new());
        (flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut unpacked)).unwrap();
        assert!(unpacked == planes.concat());
        assert!(estimate(&planes).unwrap().abs_diff(packed.len()) < packed.len() / 10);
    }
}
