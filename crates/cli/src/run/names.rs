//! Sends the adapter the names and lines of an object's functions. `adapters/run/names.c` is the
//! other end, and has the layout. A request is one byte and a path.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::{env, fs, thread};

use tempfile::TempDir;

use crate::{Failure, console};
use scopestats_symbols::{Binary, Function};

const IF_INSTRUMENTED: u8 = b'i';
const HEAD_BYTES: usize = 8;
const FUNCTION_BYTES: usize = 24;
/// Their scopes would cut those that they begin and end for the program.
const OWN_HEADERS: [&str; 2] = ["scopestats_", "scopestats::"];

/// It listens in a folder that only this user can enter.
pub struct NameServer {
    _folder: TempDir,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    was_asked: AtomicBool,
    /// A script may run a program many times, and rebuild it in between.
    tables: Mutex<HashMap<FileVersion, Arc<OnceLock<Vec<u8>>>>>,
}

/// The device, the inode and the time of its last change.
type FileVersion = (u64, u64, i64, i64);

impl NameServer {
    pub fn start_for(command: &mut Command) -> Result<Self, Failure> {
        let listen_in = |parent: &Path| {
            let folder = (tempfile::Builder::new().prefix("scopestats-"))
                .permissions(fs::Permissions::from_mode(0o700))
                .tempdir_in(parent)?;
            let path = folder.path().join("names");
            UnixListener::bind(&path).map(|listener| (folder, path, listener))
        };
        // A socket's path must be shorter than many a TMPDIR.
        let (_folder, path, listener) = listen_in(&env::temp_dir())
            .or_else(|_| listen_in("/tmp".as_ref()))
            .map_err(|why| format!("--functions needs a socket in TMPDIR or /tmp: {why}"))?;
        command.env("_SCOPESTATS_RUN_NAMES", path);
        let state = Arc::<State>::default();
        let shared = state.clone();
        thread::spawn(move || {
            // With a thread for each, a stopped process holds up no other.
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                _ = thread::Builder::new().spawn(move || state.answer(stream));
            }
        });
        Ok(Self { _folder, state })
    }

    /// Whether any process has called an instrumented function.
    pub fn finish(self) -> bool {
        self.state.was_asked.load(Relaxed)
    }
}

impl State {
    /// No answer leaves the functions with their addresses for names.
    fn answer(&self, mut stream: UnixStream) -> io::Result<()> {
        self.was_asked.store(true, Relaxed);
        let mut request = Vec::new();
        stream.read_to_end(&mut request)?;
        let (&kind, path) = request.split_first().ok_or(io::ErrorKind::UnexpectedEof)?;
        let path = Path::new(OsStr::from_bytes(path));
        let binary = Binary::open(path).inspect_err(|why| {
            if kind != IF_INSTRUMENTED {
                let path = path.display();
                console::warn(&format!(
                    "cannot read the functions' names in {path}: {why}"
                ));
            }
        })?;
        if kind == IF_INSTRUMENTED && !binary.is_instrumented() {
            return Ok(());
        }
        let file = path.metadata()?;
        let version = (file.dev(), file.ino(), file.ctime(), file.ctime_nsec());
        let table = (self.tables.lock().unwrap().entry(version).or_default()).clone();
        stream.write_all(table.get_or_init(|| {
            let functions = binary.functions();
            if binary.is_instrumented() && functions.iter().all(|it| it.source.is_none()) {
                let path = path.display();
                console::warn(&format!(
                    "{path} has no lines, and if it is stripped it lacks names too; build it with -g"
                ));
            }
            table_of(&functions, path).unwrap_or_default()
        }))
    }
}

/// `None` past 4 GiB.
fn table_of(functions: &[Function], object: &Path) -> Option<Vec<u8>> {
    let mut table = vec![0; HEAD_BYTES + functions.len() * FUNCTION_BYTES];
    let (object, mut offsets) = (object.to_string_lossy(), HashMap::new());
    for (index, function) in functions.iter().enumerate() {
        let is_own = OWN_HEADERS.iter().any(|it| function.name.starts_with(it));
        let name = if is_own { "" } else { &function.name };
        let (file, line) = (function.source.as_ref()).map_or((&*object, 0), |it| (&it.0, it.1));
        let [name, file] = [name, file].map(|text| {
            *offsets.entry(text).or_insert_with(|| {
                let offset = table.len() as u32;
                table.extend(text.bytes().chain([0]));
                offset
            })
        });
        let entry = &mut table[HEAD_BYTES + index * FUNCTION_BYTES..];
        entry[..8].copy_from_slice(&function.address.to_ne_bytes());
        entry[8..20].copy_from_slice([name, file, line].map(u32::to_ne_bytes).as_flattened());
    }
    let head = [u32::try_from(table.len()).ok()?, functions.len() as u32];
    table[..HEAD_BYTES].copy_from_slice(head.map(u32::to_ne_bytes).as_flattened());
    Some(table)
}
