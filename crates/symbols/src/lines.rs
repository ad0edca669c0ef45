//! Functions' source lines, from DWARF.

use std::borrow::Cow;
use std::convert::Infallible;
use std::io::Read;

use addr2line::Context;
use addr2line::gimli::{DwarfSections, EndianSlice, NativeEndian, SectionId};
use object::{CompressionFormat, Object, ObjectSection};

use crate::{Elf, Function};

/// A function whose line is missing or damaged keeps its name.
pub fn add(elf: &Elf<'_>, functions: &mut [Function]) {
    let Ok(sections) =
        DwarfSections::load(|id| Ok::<_, Infallible>(section(elf, id).unwrap_or_default()));
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, NativeEndian::default()));
    let Ok(context) = Context::from_dwarf(dwarf) else {
        return;
    };
    for function in functions {
        let location = context.find_location(function.address).ok().flatten();
        function.source = location.and_then(|it| Some((it.file?.into(), it.line?)));
    }
}

fn section<'a>(elf: &Elf<'a>, id: SectionId) -> Option<Cow<'a, [u8]>> {
    let stored = elf.section_by_name(id.name())?.compressed_data().ok()?;
    let decoder: Box<dyn Read> = match stored.format {
        CompressionFormat::None => return Some(stored.data.into()),
        CompressionFormat::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(stored.data)),
        CompressionFormat::Zstandard => Box::new(zstd::Decoder::with_buffer(stored.data).ok()?),
        _ => return None,
    };
    let mut bytes = Vec::new();
    let mut whole = decoder.take(stored.uncompressed_size);
    whole.read_to_end(&mut bytes).ok()?;
    Some(bytes.into())
}
