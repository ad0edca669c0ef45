//! Puts the viewer's styles and scripts into a page, without looking inside them.
//!
//! The browser's own loader links the modules. They import each other as `#folder/file.js`, and an
//! import map gives each such name a `data:` URL that holds the file.

use std::fmt::Write;

use serde_json::{Map, json};

use super::constants;

/// Each file under `viewer/` with its text, in order of path. `build.rs` lists them.
const FILES: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/viewer_files.rs"));

/// The path and text of each file that one page can use.
pub struct Sources(pub Vec<(&'static str, String)>);

impl Sources {
    /// An offline page leaves out the `live/` folders.
    pub fn of_page(page: &str) -> Self {
        let mut sources = Self::of_live_page(page);
        sources.0.retain(|(path, _)| !path.contains("/live/"));
        sources
    }

    /// The generated files, then those in `viewer/common/`, and then those in `viewer/<page>/`.
    pub fn of_live_page(page: &str) -> Self {
        let mut files = vec![
            ("common/constants.js", constants::module()),
            ("common/themes.css", constants::themes()),
        ];
        for folder in ["common", page] {
            let inside = (FILES.iter()).filter(|(path, _)| path.split('/').next() == Some(folder));
            files.extend(inside.map(|&(path, text)| (path, text.to_owned())));
        }
        Self(files)
    }

    fn ending_in(&self, extension: &str) -> impl Iterator<Item = &(&'static str, String)> {
        (self.0.iter()).filter(move |(path, _)| path.ends_with(extension))
    }

    /// The text of a `<style>` element. CSS reads `\/` as a slash, but HTML sees no end tag in it.
    pub fn styles(&self) -> String {
        let escaped = |(_, text): &(_, String)| text.replace("</", r"<\/");
        self.ending_in(".css").map(escaped).collect()
    }

    /// The text of a `<script type="importmap">` element.
    pub fn import_map(&self) -> String {
        let entry = |(path, text): &(_, String)| {
            // The comment names the module in stack traces, and gives equal files different URLs.
            let url = data_url(&format!("{text}\n//# sourceURL={path}"));
            (format!("#{path}"), url.into())
        };
        let imports: Map<_, _> = self.ending_in(".js").map(entry).collect();
        json!({"imports": imports}).to_string()
    }
}

/// Escapes only what a URL or an HTML parser would act on. Base64 would add a third to the size.
fn data_url(script: &str) -> String {
    let mut url = "data:text/javascript,".to_owned();
    for byte in script.bytes() {
        match byte {
            b' '..=b'~' if !b"%#?<".contains(&byte) => url.push(byte.into()),
            _ => write!(url, "%{byte:02X}").expect("a string takes any text"),
        }
    }
    url
}
