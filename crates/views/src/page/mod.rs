//! One HTML file that needs nothing else: the styles and scripts under `viewer/`, and their data.
//!
//! Users' text is only ever in the data, which is in base64, so none of it can be read as markup.

mod columns;
mod constants;
mod gzip;
mod sources;
#[cfg(test)]
mod tests;

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use self::columns::Plane;
pub use self::columns::{Columns, signed};
use self::sources::Sources;

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>scopestats</title>
"#;
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data: blob:";

/// A page's data: the planes, the JSON, and the JSON's length.
pub struct PageData(Vec<Plane>);

impl PageData {
    /// The page's script gets what `data` returns, with an array in place of each column.
    pub fn new(data: impl FnOnce(&mut Columns) -> Value) -> io::Result<Self> {
        let mut columns = Columns::default();
        let json = serde_json::to_vec(&data(&mut columns))?;
        let length = (json.len() as u32).to_le_bytes();
        columns.planes.extend([json.into(), length.into()]);
        Ok(Self(columns.planes))
    }

    /// About how much of the page it will take, in a tenth of the time that finding out takes.
    pub fn likely_bytes(&self) -> io::Result<usize> {
        Ok(gzip::estimate(&self.0)? / 3 * 4)
    }

    /// The page whose sources are in `viewer/<name>/`.
    pub fn html(&self, name: &str) -> io::Result<Vec<u8>> {
        Ok(html(name, &Sources::of_page(name), POLICY, &self.packed()?))
    }

    /// The same page for a server. It has the `live/` folders too, and starts in its own.
    pub fn live_html(&self, name: &str) -> io::Result<Vec<u8>> {
        Ok(live_html(name, &self.packed()?))
    }

    /// What a server sends to a live page, for `unpackData`.
    pub fn packed(&self) -> io::Result<Vec<u8>> {
        gzip::pack(&self.0)
    }
}

/// What [`PageData::live_html`] makes, of data that is packed already.
pub fn live_html(name: &str, packed: &[u8]) -> Vec<u8> {
    let policy = format!("{POLICY}; connect-src 'self'");
    html(
        &format!("{name}/live"),
        &Sources::of_live_page(name),
        &policy,
        packed,
    )
}

/// The data's module is imported first and alone, because Safari fails when several modules
/// wait at once for one that has a top-level `await` (WebKit bug 242740).
fn html(name: &str, sources: &Sources, policy: &str, packed: &[u8]) -> Vec<u8> {
    let data = BASE64_STANDARD.encode(packed);
    let (styles, modules) = (sources.styles(), sources.import_map());
    let page = format!(
        r##"{HEAD}<meta http-equiv="Content-Security-Policy" content="{policy}">
<style>
{styles}</style>
<script type="importmap">{modules}</script>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<script id="data" type="application/gzip;base64">{data}</script>
<script type="module">await import("#common/data.js"); await import("#{name}/main.js");</script>
</body>
</html>
"##
    );
    page.into_bytes()
}
