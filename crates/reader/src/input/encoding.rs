//! Makes UTF-8 of a text in any Unicode encoding.

use std::io::{self, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

pub type Stream = Box<dyn Read + Send>;

/// `head` is the start of `stream`. JSON starts with ASCII, so where there is no byte-order mark,
/// the zeros around the first character tell the encoding.
pub fn to_utf8(head: &[u8], stream: Stream) -> Stream {
    let marked = |mark: &'static [u8], stream| Box::new(mark.chain(stream)) as Stream;
    let stream = match head {
        [0xff, 0xfe, 0, 0, ..] | [1..=0x7f, 0, 0, 0, ..] => Utf32::of(stream, u32::from_le_bytes),
        [0, 0, 0xfe, 0xff, ..] | [0, 0, 0, 1..=0x7f, 0, ..] => {
            Utf32::of(stream, u32::from_be_bytes)
        }
        [1..=0x7f, 0, 1..=0x7f, 0, ..] => marked(b"\xff\xfe", stream),
        [0, 1..=0x7f, 0, 1..=0x7f, ..] => marked(b"\xfe\xff", stream),
        _ => stream,
    };
    let mut decoder = DecodeReaderBytesBuilder::new();
    Box::new(decoder.utf8_passthru(true).strip_bom(true).build(stream))
}

/// The one encoding that the library leaves out.
struct Utf32 {
    stream: BufReader<Stream>,
    number: fn([u8; 4]) -> u32,
}

impl Utf32 {
    fn of(stream: Stream, number: fn([u8; 4]) -> u32) -> Stream {
        let stream = BufReader::new(stream);
        // Its buffer always has room for a character.
        Box::new(BufReader::new(Self { stream, number }))
    }
}

impl Read for Utf32 {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut unit = [0; 4];
        match self.stream.read_exact(&mut unit) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(0),
            outcome => outcome?,
        }
        let character = char::from_u32((self.number)(unit)).unwrap_or(char::REPLACEMENT_CHARACTER);
        Ok(character.encode_utf8(buffer).len())
    }
}
