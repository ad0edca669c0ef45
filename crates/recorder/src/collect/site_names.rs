//! How a run's sites are named in its output.

use std::collections::HashMap;

use crate::config::Location;
use scopestats_model::Site;

/// A site is named by its file's basename, and has the path too only if another file has that name.
#[derive(Default)]
pub struct SiteNames {
    /// The first path seen with each basename.
    paths: HashMap<Vec<u8>, Vec<u8>>,
}

impl SiteNames {
    pub fn site_at(&mut self, location: Location) -> Site {
        let text = |bytes: &[u8]| Box::from(String::from_utf8_lossy(bytes));
        let path = without_dots(location.file);
        let first_path = self
            .paths
            .entry(location.basename().into())
            .or_insert_with(|| path.clone());
        Site {
            location: format!("{}:{}", text(location.basename()), location.line).into(),
            name: (!location.name.is_empty()).then(|| text(location.name)),
            file: (*first_path != path).then(|| text(&path)),
        }
    }
}

/// One header is often reached as `inc/a.h`, `./inc/a.h` and `src/../inc/a.h`.
fn without_dots(path: &[u8]) -> Vec<u8> {
    let mut parts: Vec<&[u8]> = Vec::new();
    for part in path.split(|&byte| byte == b'/') {
        match (part, parts.last()) {
            (b".", _) | (b"", Some(_)) => {}
            (b"..", Some(&last)) if last != b".." && !last.is_empty() => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join(&b'/')
}
