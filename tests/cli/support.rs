//! Runs the command, and finds the tools and files that tests need.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use serde_json::Value;
use tempfile::TempDir;

use crate::skip;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_scopestats");
/// Two threads, a ring and a level, tasks, recursion, overlapping spans and counters.
pub const TRACE: &str = include_str!("../fixtures/scope_stats.jsonl");

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn text(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    #[track_caller]
    pub fn fails(self, code: i32, message: &str) {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        assert_has(&self.stderr, message);
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

pub fn run(command: &mut Command, stdin: &[u8]) -> Outcome {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    let output = thread::scope(|scope| {
        // A command that refuses its input need not read all of it.
        scope.spawn(move || pipe.write_all(stdin).ok());
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome {
        code: output.status.code(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// `arguments` are separated by spaces.
pub fn piped(arguments: &str, stdin: impl AsRef<[u8]>) -> Outcome {
    run(
        Command::new(PROGRAM).args(arguments.split(' ')),
        stdin.as_ref(),
    )
}

#[track_caller]
pub fn summary(trace: impl AsRef<[u8]>) -> Value {
    piped("summary - --json", trace).json()
}

/// The values of `keys` in each of `rows`, as an array of arrays.
pub fn columns(rows: &Value, keys: &str) -> Value {
    let cells = |row: &Value| -> Value {
        keys.split(' ')
            .map(|key| row.pointer(&format!("/{key}")).cloned())
            .collect()
    };
    rows.as_array().unwrap().iter().map(cells).collect()
}

/// [`TRACE`] with the first `old` replaced.
#[track_caller]
pub fn edited(old: &str, new: &str) -> String {
    assert_has(TRACE, old);
    TRACE.replacen(old, new, 1)
}

/// A temporary folder to run commands in.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, contents) in files {
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            fs::write(folder.path(name), contents).unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn scopestats(&self, arguments: &str) -> Outcome {
        run(
            Command::new(PROGRAM)
                .args(arguments.split(' '))
                .current_dir(&self.0),
            b"",
        )
    }

    /// With the command and the tests' Python on the path.
    pub fn shell(&self, script: &str) -> Outcome {
        let own = [
            Path::new(PROGRAM).parent().unwrap().to_owned(),
            in_checkout("build/venv/bin"),
        ];
        let path = env::join_paths(
            own.into_iter()
                .chain(env::split_paths(&env::var_os("PATH").unwrap())),
        );
        let mut bash = Command::new("bash");
        run(
            bash.args(["-eo", "pipefail", "-c", script])
                .env("PATH", path.unwrap())
                .current_dir(&self.0),
            b"",
        )
    }

    /// Whether `probe` succeeds. If not, the test is to be skipped.
    pub fn has(&self, probe: &str) -> bool {
        let what = format!("`{probe}` to work; run tools/setup.sh test");
        !skip::unless(self.shell(probe).code == Some(0), &what)
    }
}

/// The one that cargo built for this test.
#[allow(dead_code, reason = "the command line's own tests link nothing")]
pub fn shared_library() -> PathBuf {
    env::current_exe()
        .unwrap()
        .with_file_name("libscopestats.so")
}

pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The text of a file under `../shared/data`. Without it, the test is to be skipped.
pub fn shared(name: &str) -> Option<String> {
    let name = format!("../shared/data/{name}");
    let path = in_checkout(&name);
    (!skip::unless(path.exists(), &name)).then(|| fs::read_to_string(path).unwrap())
}
