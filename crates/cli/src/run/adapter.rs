//! Has the loader put the adapter of `adapters/run/` into the program.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Failure;

/// The file of every site that comes from NVTX.
pub const NVTX_FILE: &str = "nvtx";
pub const POOL: &str = "malloc";

const ADAPTER: &str = "libscopestats-run.so";
/// The program may link an older one, which lacks functions that the adapter calls.
const LIBRARY: &str = "libscopestats.so.0";

#[derive(Clone, Copy, clap::Args)]
pub struct Adapters {
    /// Record each call in code that was built with -finstrument-functions
    #[arg(long)]
    pub functions: bool,
    /// Record NVTX's ranges and marks
    #[arg(long)]
    pub nvtx: bool,
    /// Record the C heap, as the pool named malloc
    #[arg(long)]
    pub malloc: bool,
}

impl Adapters {
    pub fn any(self) -> bool {
        self.functions || self.nvtx || self.malloc
    }

    pub fn preload_into(self, command: &mut Command) -> Result<(), Failure> {
        if !self.any() {
            return Ok(());
        }
        let folder = library_folder()?;
        if self.nvtx {
            command.env("NVTX_INJECTION64_PATH", folder.join(ADAPTER));
        }
        if self.malloc {
            command.env("_SCOPESTATS_RUN_MALLOC", "1");
        }
        let mut names = [ADAPTER, LIBRARY].map(PathBuf::from);
        // The loader splits what it preloads at spaces, but not where it searches.
        if folder.as_os_str().as_encoded_bytes().contains(&b' ') {
            prepend(command, "LD_LIBRARY_PATH", folder.as_ref());
        } else {
            names = names.map(|name| folder.join(name));
        }
        let list = env::join_paths(names)?;
        prepend(command, "LD_PRELOAD", &list);
        // It would otherwise refuse to start behind the adapter.
        prepend(command, "ASAN_OPTIONS", "verify_asan_link_order=0".as_ref());
        Ok(())
    }
}

/// `lib/` beside the `bin/` in which the command really lies, wherever that tree was put.
fn library_folder() -> Result<PathBuf, Failure> {
    let command = env::current_exe().map_err(|why| format!("cannot find the command: {why}"))?;
    let prefix = command.ancestors().nth(2).unwrap_or(Path::new("/"));
    let folder = prefix.join("lib");
    for file in [ADAPTER, LIBRARY].map(|name| folder.join(name)) {
        if !file.exists() {
            let file = file.display();
            return Err(
                format!("{file} is missing; `make` and `make install` put it there").into(),
            );
        }
    }
    if (folder.as_os_str().as_encoded_bytes().iter()).any(|byte| b":;".contains(byte)) {
        let folder = folder.display();
        return Err(format!("{folder}: the loader can't preload from a path with : or ;").into());
    }
    Ok(folder)
}

/// For a variable that is a list with colons.
fn prepend(command: &mut Command, name: &str, first: &OsStr) {
    let mut list = OsString::from(first);
    if let Some(rest) = env::var_os(name).filter(|rest| !rest.is_empty()) {
        list.extend([":".as_ref(), &*rest]);
    }
    command.env(name, list);
}
