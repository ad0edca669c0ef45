//! What a program's file says about why it gives no events.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use super::Seen;
use super::adapter::Adapters;
use scopestats_os as os;
use scopestats_symbols::Binary;

const ELF_32: &[u8; 5] = b"\x7fELF\x01";

pub struct Program {
    name: PathBuf,
    path: Option<PathBuf>,
    /// `None` for a script.
    binary: Option<Binary>,
}

impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.display().fmt(out)
    }
}

impl Program {
    pub fn named(name: &OsStr) -> Self {
        let is_runnable = |path: &PathBuf| {
            (path.metadata()).is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0)
        };
        let path = match name.as_encoded_bytes().contains(&b'/') {
            true => Some(name.into()).filter(is_runnable),
            false => env::split_paths(&env::var_os("PATH").unwrap_or_default())
                .map(|folder| folder.join(name))
                .find(is_runnable),
        };
        Self {
            name: name.into(),
            binary: path.as_deref().and_then(|path| Binary::open(path).ok()),
            path,
        }
    }

    fn is(&self, test: impl Fn(&Binary) -> bool) -> bool {
        self.binary.as_ref().is_some_and(test)
    }

    /// What is sure to keep the variables or the adapter out of it.
    pub fn obstacle(&self, adapters: Adapters) -> Option<String> {
        let path = self.path.as_deref()?;
        let class = class_of(path);
        let is_script = class.is_some_and(|it| it.starts_with(b"#!"));
        if let Some(kind) = os::process::privilege_of(path).filter(|_| !is_script) {
            Some(format!(
                "{self} {kind}, so it ignores preloaded libraries and scopestats' variables; \
                 run a plain copy of it"
            ))
        } else if class.as_ref() == Some(ELF_32) {
            Some(format!(
                "{self} is a 32-bit program, which can't load scopestats"
            ))
        } else if adapters.any() && self.is(Binary::is_static) {
            Some(format!(
                "{self} is statically linked, so the adapter can't be preloaded into it; \
                 link it without -static"
            ))
        } else {
            None
        }
    }

    pub fn own_library(&self, adapters: Adapters) -> Option<String> {
        let has_own = |it: &Binary| !it.is_static() && it.defines("scopestats_init");
        (adapters.any() && self.is(has_own)).then(|| {
            format!(
                "{self} has its own copy of the library, whose scopes may be recorded apart from \
                 the adapter's events; link the shared library to have them nest"
            )
        })
    }

    /// Why events are missing, where there was no obstacle.
    pub fn silences(&self, wanted: Adapters, seen: &Seen, out: &Path) -> Vec<String> {
        let mut reasons = self.silent_adapters(wanted, seen.from);
        if seen.has_events {
            return reasons;
        }
        if reasons.is_empty() {
            reasons.push(match seen.has_run {
                true => "profiling was on, but no hook ran that the filters admit".into(),
                false if wanted.any() => "its run could not be started".into(),
                false => self.lack_of_run(out),
            });
        }
        reasons[0] = format!("{self} produced no events: {}", reasons[0]);
        reasons
    }

    fn silent_adapters(&self, wanted: Adapters, seen: Adapters) -> Vec<String> {
        let functions = match &self.binary {
            Some(it) if it.defines("__cyg_profile_func_enter") => {
                format!("{self} defines __cyg_profile_func_enter itself, and so gets the calls")
            }
            _ => "no code ran that was built with -finstrument-functions".into(),
        };
        let nvtx = "no NVTX range or mark was completed; they need a build without NVTX_DISABLE";
        let malloc = match &self.binary {
            Some(it) if it.defines("malloc") => {
                format!("{self} has its own malloc, which a preloaded one can't replace")
            }
            _ => "nothing was allocated, except by shells and wrappers, which are left out".into(),
        };
        let reasons = [
            (
                wanted.functions && !seen.functions,
                "--functions",
                functions,
            ),
            (wanted.nvtx && !seen.nvtx, "--nvtx", nvtx.into()),
            (wanted.malloc && !seen.malloc, "--malloc", malloc),
        ];
        let mut reasons = Vec::from_iter(
            (reasons.into_iter().filter(|it| it.0))
                .map(|(_, flag, why)| format!("for {flag}, {why}")),
        );
        if !reasons.is_empty() && self.binary.is_none() {
            reasons.push(format!(
                "{self} is a script; the adapter does not reach the programs that it starts if they \
                 are static or set-user-ID, or lose their environment"
            ));
        }
        reasons
    }

    /// Why it started no run, with no adapter to start one.
    fn lack_of_run(&self, folder: &Path) -> String {
        let has = |name| self.is(|it| it.imports(name) || it.defines(name));
        if has("scopestats_init") || has("scopestats_init_config") {
            format!(
                "it links the library, but wrote no trace in {}; it must call scopestats_init, and \
                 may have chosen a folder of its own",
                folder.display()
            )
        } else if self.is(Binary::is_static) {
            "it is statically linked, and does not call scopestats_init".into()
        } else if self.is(Binary::is_instrumented) {
            "it does not call scopestats_init; add --functions to record its functions".into()
        } else {
            "nothing in it called scopestats_init or, in Python, entered `with scopestats.profile():`; \
             to profile it unchanged, add --functions, --nvtx or --malloc"
                .into()
        }
    }
}

/// The first bytes, which tell a script from a 32-bit and a 64-bit program.
fn class_of(path: &Path) -> Option<[u8; 5]> {
    let mut bytes = [0; 5];
    fs::File::open(path).ok()?.read_exact(&mut bytes).ok()?;
    Some(bytes)
}
