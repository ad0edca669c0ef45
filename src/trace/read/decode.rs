//! Turns a file as it was saved into UTF-8 with one object on each line.

use std::io::{self, Cursor, Read};

use super::Problem;

pub type Stream = Box<dyn Read + Send>;

/// Enough to see past line 1.
const PEEK_BYTES: u64 = 64 << 10;

/// What else people hand over, by how the file starts.
const OTHER_FORMATS: [(&[u8], &str); 8] = [
    (b"PAR1", "it is a Parquet file"),
    (b"PK\x03\x04", "it is a zip archive; unpack it first"),
    (
        b"\xfd7zXZ",
        "it is compressed with xz; pipe it through `xz -dc`",
    ),
    (
        b"BZh",
        "it is compressed with bzip2; pipe it through `bzip2 -dc`",
    ),
    (b"\x7fELF", "it is a program"),
    (b"\x89PNG", "it is a picture"),
    (b"<!", "it is HTML"),
    (b"<html", "it is HTML"),
];

pub fn decode(stream: Stream) -> Result<Stream, Problem> {
    let (mut head, mut stream) = peek(stream)?;
    match head[..] {
        [0x1f, 0x8b, ..] => (head, stream) = peek(flate2::read::MultiGzDecoder::new(stream))?,
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            (head, stream) = peek(zstd::Decoder::new(stream)?)?;
        }
        _ => {}
    }
    if let Some((_, what)) = OTHER_FORMATS
        .iter()
        .find(|(start, _)| head.starts_with(start))
    {
        return Err(Problem::NotATrace((*what).to_owned()));
    }
    if head.get(257..262) == Some(b"ustar") {
        return Err(Problem::NotATrace(
            "it is a tar archive; unpack it first".to_owned(),
        ));
    }
    if let Some(wide) = WideText::detect(&head) {
        (head, stream) = peek(Rewritten::new(stream, wide))?;
    }
    if Reflow::is_needed(&head) {
        stream = Box::new(Rewritten::new(stream, Reflow::default()));
    }
    Ok(stream)
}

/// Returns the first bytes, and a stream that still has them.
fn peek(mut stream: impl Read + Send + 'static) -> io::Result<(Vec<u8>, Stream)> {
    let mut head = Vec::new();
    let rest: Stream = match stream.by_ref().take(PEEK_BYTES).read_to_end(&mut head) {
        Ok(_) => Box::new(stream),
        Err(error) if head.is_empty() => return Err(error),
        Err(error) => Box::new(Failing(Some(error))),
    };
    Ok((head.clone(), Box::new(Cursor::new(head).chain(rest))))
}

/// Gives an error that was met while peeking to whoever reads that far.
struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

trait Rewrite {
    fn push(&mut self, byte: u8, output: &mut Vec<u8>);
}

struct Rewritten<R> {
    stream: Stream,
    rewrite: R,
    output: Cursor<Vec<u8>>,
}

impl<R> Rewritten<R> {
    fn new(stream: Stream, rewrite: R) -> Self {
        Self {
            stream,
            rewrite,
            output: Cursor::default(),
        }
    }
}

impl<R: Rewrite> Read for Rewritten<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.output.position() == self.output.get_ref().len() as u64 {
            let count = self.stream.read(buffer)?;
            if count == 0 {
                return Ok(0);
            }
            self.output.set_position(0);
            let output = self.output.get_mut();
            output.clear();
            buffer[..count]
                .iter()
                .for_each(|&byte| self.rewrite.push(byte, output));
        }
        self.output.read(buffer)
    }
}

/// UTF-16 or UTF-32, as PowerShell's `>` writes.
struct WideText {
    unit_bytes: u32,
    big_endian: bool,
    unit: u32,
    filled: u32,
    high_surrogate: Option<u32>,
}

impl WideText {
    /// Without a byte-order mark, the zeros in the first ASCII characters tell.
    fn detect(head: &[u8]) -> Option<Self> {
        let (unit_bytes, big_endian) = match head {
            [0xff, 0xfe, 0, 0, ..] | [1..=0x7f, 0, 0, 0, ..] => (4, false),
            [0, 0, 0xfe, 0xff, ..] | [0, 0, 0, 1..=0x7f, ..] => (4, true),
            [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => (2, false),
            [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => (2, true),
            _ => return None,
        };
        Some(Self {
            unit_bytes,
            big_endian,
            unit: 0,
            filled: 0,
            high_surrogate: None,
        })
    }
}

impl Rewrite for WideText {
    fn push(&mut self, byte: u8, output: &mut Vec<u8>) {
        let place = if self.big_endian {
            self.unit_bytes - 1 - self.filled
        } else {
            self.filled
        };
        self.unit |= u32::from(byte) << (8 * place);
        self.filled = (self.filled + 1) % self.unit_bytes;
        if self.filled != 0 {
            return;
        }
        let code = match (self.high_surrogate.take(), std::mem::take(&mut self.unit)) {
            (_, high @ 0xd800..0xdc00) => return self.high_surrogate = Some(high),
            (Some(high), low @ 0xdc00..0xe000) => 0x10000 + ((high & 0x3ff) << 10 | low & 0x3ff),
            (_, code) => code,
        };
        let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
        output.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

/// Puts each object on one line, where `jq` has indented them or made an array of them.
#[derive(Default)]
struct Reflow {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Reflow {
    fn is_needed(head: &[u8]) -> bool {
        let text = head
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(head)
            .trim_ascii_start();
        match text {
            [b'[', rest @ ..] => rest.trim_ascii_start().starts_with(b"{"),
            [b'{', b'\r' | b'\n', ..] => true,
            [b'{', ..] => text.contains(&b'\r') && !text.contains(&b'\n'),
            _ => false,
        }
    }
}

impl Rewrite for Reflow {
    fn push(&mut self, byte: u8, output: &mut Vec<u8>) {
        match byte {
            // No string holds a line break, so a lost quote spoils one object only.
            b'\r' | b'\n' => return self.in_string = false,
            _ if self.escaped => self.escaped = false,
            b'\\' if self.in_string => self.escaped = true,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => {}
            b' ' | b'\t' => return,
            b'[' | b']' | b',' | 0xef | 0xbb | 0xbf if self.depth == 0 => return,
            b'{' => self.depth += 1,
            b'}' if self.depth <= 1 => {
                self.depth = 0;
                return output.extend_from_slice(b"}\n");
            }
            b'}' => self.depth -= 1,
            _ => {}
        }
        output.push(byte);
    }
}
