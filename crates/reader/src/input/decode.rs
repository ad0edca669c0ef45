//! Turns a file as it was saved into UTF-8 with one object on each line.

use std::io::{self, Cursor, Read};

use super::encoding::{self, Stream};
use crate::error::Problem;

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

/// The text, with a JSON value on each line.
pub fn decode(stream: Stream) -> Result<Stream, Problem> {
    let (head, stream) = peek(decode_text(stream)?)?;
    Ok(match Reflow::is_needed(&head) {
        true => Box::new(Reflowed {
            stream,
            reflow: Reflow::default(),
            output: Cursor::default(),
        }),
        false => stream,
    })
}

/// Undoes compression and UTF-16, and leaves the lines as they are.
pub fn decode_text(stream: Stream) -> Result<Stream, Problem> {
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
    Ok(encoding::to_utf8(&head, stream))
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

struct Reflowed {
    stream: Stream,
    reflow: Reflow,
    output: Cursor<Vec<u8>>,
}

impl Read for Reflowed {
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
                .for_each(|&byte| self.reflow.push(byte, output));
        }
        self.output.read(buffer)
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
        let text = head.trim_ascii_start();
        match text {
            [b'[', rest @ ..] => rest.trim_ascii_start().starts_with(b"{"),
            [b'{', b'\r' | b'\n', ..] => true,
            [b'{', ..] => text.contains(&b'\r') && !text.contains(&b'\n'),
            _ => false,
        }
    }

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
