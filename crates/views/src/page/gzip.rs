//! One gzip member, packed on all cores. Browsers read no second member.

use std::io;

use flate2::Crc;
use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Strategy, compress_bound};

use super::columns::Plane;
use scopestats_compute::cores;

/// Higher levels take twice as long, and gain under 2% on columns of numbers.
const LEVEL: i32 = 4;
/// zlib's way to ask for bare blocks, with the usual window.
const NO_HEADER: i32 = -15;
/// More than the empty block that a flush adds.
const FLUSH_BYTES: usize = 16;
/// A longer plane gets blocks of its own, and so a code that suits it.
const SHORT: usize = 4096;
/// Deflate, with no name, time or system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// An empty block that is marked as the last.
const LAST_BLOCK: [u8; 2] = [3, 0];
/// A sample has one deflate window in each stride.
const WINDOW: usize = 32 << 10;
const STRIDE: usize = 16 * WINDOW;

/// The planes, one after another.
pub fn pack(planes: &[Plane]) -> io::Result<Vec<u8>> {
    let (mut packed, mut whole) = (HEADER.to_vec(), Crc::new());
    let of_part = |part: &[Plane]| {
        let bytes = part.concat();
        match bytes.len() > 4 * WINDOW {
            true => deflate(&bytes, try_strategies(&bytes)?.1),
            false => deflate(&bytes, Strategy::Default),
        }
    };
    for part in cores::map(parts(planes), of_part) {
        packed.extend(part?);
    }
    planes.iter().for_each(|plane| whole.update(plane));
    packed.extend(LAST_BLOCK);
    packed.extend([whole.sum(), whole.amount()].map(u32::to_le_bytes).concat());
    Ok(packed)
}

/// About how long [`pack`] would make them.
pub fn estimate(planes: &[Plane]) -> io::Result<usize> {
    let of_part = |part: &[Plane]| Ok(try_strategies(&part.concat())?.0);
    cores::map(parts(planes), of_part).into_iter().sum()
}

/// The least length that a sample promises, and the strategy that gives it. In noise, a search for
/// repeats takes most of the time, and finds only those that cost more than they save.
fn try_strategies(bytes: &[u8]) -> io::Result<(usize, Strategy)> {
    let windows = (bytes.chunks(STRIDE)).map(|it| &it[it.len().saturating_sub(WINDOW)..]);
    let sample = Vec::from_iter(windows).concat();
    let length = |strategy| -> io::Result<_> {
        let share = deflate(&sample, strategy)?.len() as f64 / sample.len().max(1) as f64;
        Ok(((share * bytes.len() as f64) as usize, strategy))
    };
    let (with_repeats, without) = (length(Strategy::Default)?, length(Strategy::HuffmanOnly)?);
    Ok(std::cmp::min_by_key(with_repeats, without, |it| it.0))
}

/// Each long plane, and each run of short ones.
fn parts(planes: &[Plane]) -> Vec<&[Plane]> {
    (planes.chunk_by(|one, next| one.len().max(next.len()) <= SHORT)).collect()
}

/// Whole blocks that end at a byte's edge, none marked as the last, so that more can follow.
fn deflate(bytes: &[u8], strategy: Strategy) -> io::Result<Vec<u8>> {
    let mut packer = Deflate::new_with_config(DeflateConfig {
        level: LEVEL,
        window_bits: NO_HEADER,
        strategy,
        ..DeflateConfig::default()
    });
    let mut packed = vec![0; compress_bound(bytes.len()) + FLUSH_BYTES];
    (packer.compress(bytes, &mut packed, DeflateFlush::SyncFlush))
        .map_err(|it| io::Error::other(it.as_str()))?;
    packed.truncate(packer.total_out() as usize);
    Ok(packed)
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn planes_of_any_length_come_back_in_order_and_about_as_long_as_estimated() {
        let byte = |at: u64| scopestats_compute::random::scramble(at).trailing_zeros() as u8;
        let planes = [0, 5, SHORT, SHORT + 1, 7, STRIDE + 9, 0, 1]
            .map(|len| Plane::from_iter((len..2 * len).map(|at| byte(at as u64))));
        let (packed, mut unpacked) = (pack(&planes).unwrap(), Vec::new());
        (flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut unpacked)).unwrap();
        assert!(unpacked == planes.concat());
        assert_eq!(try_strategies(&planes[5]).unwrap().1, Strategy::HuffmanOnly);
        let repeats = planes[3].repeat(100);
        assert_eq!(try_strategies(&repeats).unwrap().1, Strategy::Default);
        assert!(estimate(&planes).unwrap().abs_diff(packed.len()) < packed.len() / 10);
    }
}
