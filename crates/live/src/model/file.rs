//! The model's file, as it was last saved.
//!
//! It is read again by name whenever a page asks. That works however an editor saves, and on
//! network file systems, which send no notice of a change.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use scopestats_compute::Options;
use scopestats_load::model_file;

/// While an editor saves, the file may be missing or partly written.
const SAVING: Duration = Duration::from_millis(40);

pub struct Revision {
    pub version: u64,
    text: Result<String, String>,
}

impl Revision {
    pub fn text(&self) -> Result<&str, &str> {
        self.text.as_deref().map_err(String::as_str)
    }
}

pub struct ModelFile {
    pub path: PathBuf,
    /// A pipe can be read only once.
    can_change: bool,
    latest: Mutex<Arc<Revision>>,
}

fn read(path: &Path) -> Result<String, String> {
    model_file::text_of(path).map_err(|error| error.to_string())
}

impl ModelFile {
    pub fn new(path: PathBuf) -> Self {
        let text = read(&path);
        Self {
            can_change: path != Path::new("-") && path.is_file(),
            latest: Mutex::new(Arc::new(Revision { version: 0, text })),
            path,
        }
    }

    pub fn revision(&self) -> Arc<Revision> {
        self.latest.lock().clone()
    }

    /// A change counts once two readings agree on it.
    pub fn reload(&self) -> Arc<Revision> {
        let mut latest = self.latest.lock();
        let changed = (self.can_change.then(|| read(&self.path))).filter(|it| *it != latest.text);
        if let Some(text) = changed {
            thread::sleep(SAVING);
            if read(&self.path) == text {
                let version = latest.version + 1;
                *latest = Arc::new(Revision { version, text });
            }
        }
        latest.clone()
    }

    pub fn title(&self, scenario: Option<&str>, options: &Options) -> String {
        model_file::title(&self.path, scenario, options)
    }
}
