//! One HTML file that needs nothing else: the styles and scripts under `viewer/`, and their data.
//!
//! Users' text is only ever in the data, which is in base64, so none of it can be read as markup.

mod columns;
mod sources;

use std::io::{self, Write};
use std::panic::resume_unwind;
use std::sync::mpsc;
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;

pub use self::columns::Columns;
use self::columns::Plane;

/// Higher levels take twice as long, and gain under 2% on columns of numbers.
const GZIP_LEVEL: u32 = 4;

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:">
<link rel="icon" href="data:,">
<title>scopestats</title>
"#;

/// The page whose sources are in `viewer/<name>/`. Its script gets what `data` returns, with an
/// array in place of each column.
pub fn html(name: &str, data: impl FnOnce(&mut Columns) -> Value) -> io::Result<Vec<u8>> {
    // The planes, the JSON, and the JSON's length. Planes are packed while later ones are made.
    let (sender, planes) = mpsc::channel();
    let packer = thread::Builder::new().spawn(|| pack(planes))?;
    let json = serde_json::to_vec(&data(&mut Columns::new(sender)))?;
    let mut gzip = packer.join().unwrap_or_else(|it| resume_unwind(it))?;
    gzip.write_all(&json)?;
    gzip.write_all(&(json.len() as u32).to_le_bytes())?;
    let data = BASE64_STANDARD.encode(gzip.finish()?);
    let (styles, script) = (sources::styles(name), sources::script(name));
    let page = format!(
        "{HEAD}<style>\n{styles}</style>\n</head>\n<body>\n\
         <noscript>This page needs JavaScript.</noscript>\n\
         <script id=\"data\" type=\"application/gzip;base64\">{data}</script>\n\
         <script type=\"module\">\n{script}</script>\n</body>\n</html>\n"
    );
    Ok(page.into_bytes())
}

fn pack(planes: mpsc::Receiver<Plane>) -> io::Result<GzEncoder<Vec<u8>>> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::new(GZIP_LEVEL));
    for plane in planes {
        // A block of its own gives each plane a code that suits it.
        if plane.len() > 4096 {
            gzip.flush()?;
        }
        gzip.write_all(&plane)?;
    }
    Ok(gzip)
}
