//! What surrounds a block's columns: its header, its checksum and its limits.

use std::ops::RangeInclusive;

/// No JSON text holds this, so a reader finds the next block after any damage.
pub const MAGIC: &[u8; 4] = b"\xffS\0B";
pub const VERSION: u8 = 1;

/// The places in the part of the header that every version has. The checksum covers all after it.
const CHECKSUM: usize = MAGIC.len();
const LENGTH: usize = CHECKSUM + 4;
const PREFIX_BYTES: usize = LENGTH + 4 + 1;

/// These limits bound the memory that one block can ask of a reader.
const MAX_BYTES: usize = 1 << 20;
pub const MAX_CODES: usize = 16 << 10;
pub const MAX_VALUES: usize = 128 << 10;
pub const MAX_FIELD_BYTES: usize = 512 << 10;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    /// With the bytes that it needs, as far as that is known.
    #[error("is cut short")]
    Short(usize),
    #[error("claims more than the limits of a block")]
    TooLarge,
    /// With the bytes that it claims.
    #[error("has a wrong checksum")]
    Checksum(usize),
    #[error("is of version {0}")]
    Newer(u8),
    #[error("cannot be decoded")]
    Malformed,
}

/// A block whose checksum is right.
#[derive(Clone)]
pub struct Block<'a> {
    pub bytes: &'a [u8],
    pub(crate) header: Header,
    pub(crate) times: &'a [u8],
    /// The codes and the fields, compressed together.
    pub(crate) packed: &'a [u8],
}

#[derive(Clone)]
pub(crate) struct Header {
    pub records: u16,
    pub codes: u16,
    pub times: u16,
    pub field_bytes: u32,
    /// Empty if no record has a time.
    pub span: RangeInclusive<u64>,
}

impl<'a> Block<'a> {
    /// The block at the start of `bytes`.
    pub fn at(bytes: &'a [u8]) -> Result<Self, Fault> {
        let mut rest = bytes
            .get(..PREFIX_BYTES)
            .ok_or(Fault::Short(PREFIX_BYTES))?;
        if take(&mut rest)? != *MAGIC {
            return Err(Fault::Malformed);
        }
        let checksum = u32::from_le_bytes(take(&mut rest)?);
        let len = u32::from_le_bytes(take(&mut rest)?) as usize;
        let [version] = take(&mut rest)?;
        match len {
            ..PREFIX_BYTES => return Err(Fault::Malformed),
            PREFIX_BYTES..=MAX_BYTES => {}
            _ => return Err(Fault::TooLarge),
        }
        let bytes = bytes.get(..len).ok_or(Fault::Short(len))?;
        if crc32fast::hash(&bytes[LENGTH..]) != checksum {
            return Err(Fault::Checksum(len));
        } else if version > VERSION {
            return Err(Fault::Newer(version));
        }
        rest = &bytes[PREFIX_BYTES..];
        let header = Header::read(&mut rest)?;
        let columns = rest.split_at_checked(2 * usize::from(header.times));
        let (times, packed) = columns.ok_or(Fault::Malformed)?;
        Ok(Self {
            bytes,
            header,
            times,
            packed,
        })
    }

    /// The blocks at the start of `bytes`, up to the first fault.
    pub fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let block = Self::at(bytes).ok()?;
            bytes = &bytes[block.bytes.len()..];
            Some(block)
        })
    }

    /// How many of its lines count in line 1's `total`.
    pub fn records(&self) -> u64 {
        self.header.records.into()
    }

    /// The earliest and the latest time of its records, if they have any.
    pub fn span(&self) -> Option<RangeInclusive<u64>> {
        Some(self.header.span.clone()).filter(|span| !span.is_empty())
    }

    /// It has at most twice as many lines.
    pub fn codes(&self) -> usize {
        self.header.codes.into()
    }

    pub fn field_bytes(&self) -> usize {
        self.header.field_bytes as usize
    }
}

impl Header {
    fn read(rest: &mut &[u8]) -> Result<Self, Fault> {
        let header = Self {
            records: u16::from_le_bytes(take(rest)?),
            codes: u16::from_le_bytes(take(rest)?),
            times: u16::from_le_bytes(take(rest)?),
            field_bytes: u32::from_le_bytes(take(rest)?),
            span: u64::from_le_bytes(take(rest)?)..=u64::from_le_bytes(take(rest)?),
        };
        let fits = usize::from(header.codes) <= MAX_CODES
            && header.field_bytes as usize <= MAX_FIELD_BYTES;
        fits.then_some(header).ok_or(Fault::TooLarge)
    }

    /// Starts a block, which needs its columns and then [`seal`].
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend(MAGIC.iter().chain(&[0; 8]).chain(&[VERSION]));
        for count in [self.records, self.codes, self.times] {
            out.extend(count.to_le_bytes());
        }
        out.extend(self.field_bytes.to_le_bytes());
        out.extend(self.span.start().to_le_bytes());
        out.extend(self.span.end().to_le_bytes());
    }
}

/// Gives a block its length and its checksum. It must have room for them.
pub fn seal(block: &mut [u8]) {
    let len = block.len() as u32;
    block[LENGTH..][..4].copy_from_slice(&len.to_le_bytes());
    let checksum = crc32fast::hash(&block[LENGTH..]);
    block[CHECKSUM..][..4].copy_from_slice(&checksum.to_le_bytes());
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Fault> {
    let (first, rest) = bytes.split_first_chunk().ok_or(Fault::Malformed)?;
    *bytes = rest;
    Ok(*first)
}
