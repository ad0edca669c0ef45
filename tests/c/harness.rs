//! Builds and runs the test programs. For another machine, set `SCOPESTATS_TEST_LIBS` to a folder
//! from `tools/build-libs.sh`, and `SCOPESTATS_TEST_CC`, `_CXX` and `_RUNNER` to its tools.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::TempDir;

use crate::skip;
use crate::trace::Trace;

/// Only a hang takes this long.
const DEADLINE: Duration = Duration::from_secs(180);
pub const WARNINGS: [&str; 5] = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"];

pub fn setting(name: &str) -> Option<String> {
    env::var(format!("SCOPESTATS_TEST_{name}")).ok()
}

pub fn build_folder() -> PathBuf {
    let machine = if is_emulated() { "emulated" } else { "native" };
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("c")
        .join(machine);
    fs::create_dir_all(&folder).unwrap();
    folder
}

pub fn libraries() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        setting("LIBS").map(PathBuf::from).unwrap_or_else(|| {
            let folder = build_folder().join("lib");
            succeed(
                Command::new("tools/build-libs.sh")
                    .env("SCOPESTATS_FEATURES", "")
                    .arg(&folder),
            );
            folder
        })
    });
    &FOLDER
}

/// Returns what it printed.
pub fn succeed(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn is_emulated() -> bool {
    setting("RUNNER").is_some()
}

/// How far a time from the cycle counter may be off. An emulator stops to translate code between
/// the readings of the two clocks.
pub fn clock_slack_ns() -> u64 {
    if is_emulated() { 1_000_000 } else { 20_000 }
}

/// For what an emulator can't do or would only measure of itself.
pub fn skips_when_emulated() -> bool {
    if is_emulated() {
        skip::report("it runs natively only");
    }
    is_emulated()
}

/// True if `probe` does not run and succeed, which CI does not accept.
pub fn skips_without(probe: &[&str]) -> bool {
    let output = Command::new(probe[0]).args(&probe[1..]).output();
    let works = output.is_ok_and(|output| output.status.success());
    skip::unless(works, &format!("`{}`", probe.join(" ")))
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Link {
    Shared,
    Static,
    Nothing,
    /// It is compiled and not linked.
    Object,
}

/// One way to compile a file of `c_tests/`.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct Build {
    source: PathBuf,
    compiler: String,
    flags: Vec<String>,
    link: Link,
}

impl Build {
    pub fn of(source: &'static str) -> Self {
        let build = Self {
            source: Path::new("c_tests").join(source),
            compiler: setting("CC").unwrap_or("cc".into()),
            flags: Vec::new(),
            link: Link::Shared,
        };
        if source.ends_with(".cpp") {
            build.cpp()
        } else {
            build
        }
    }

    pub fn cpp(self) -> Self {
        self.compiler(&setting("CXX").unwrap_or("c++".into()))
            .flags(&["-xc++", "-std=c++11"])
    }

    pub fn source(self, source: &str) -> Self {
        let source = Path::new("c_tests").join(source);
        Self { source, ..self }
    }

    /// A program of these object files, in this order, by the same compiler.
    pub fn linking(&self, objects: &[&PathBuf]) -> Self {
        let (last, others) = objects.split_last().unwrap();
        Self {
            source: last.into(),
            flags: Vec::from_iter(others.iter().map(|it| it.display().to_string())),
            ..self.clone()
        }
    }

    pub fn compiler(self, compiler: &str) -> Self {
        Self {
            compiler: compiler.into(),
            ..self
        }
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|&flag| flag.into()));
        self
    }

    pub fn link(self, link: Link) -> Self {
        Self { link, ..self }
    }

    /// Compiles it, once for all tests.
    pub fn path(&self) -> PathBuf {
        type Built = HashMap<Build, Arc<OnceLock<PathBuf>>>;
        static BUILT: LazyLock<Mutex<Built>> = LazyLock::new(Mutex::default);
        let path = BUILT
            .lock()
            .unwrap()
            .entry(self.clone())
            .or_default()
            .clone();
        path.get_or_init(|| self.compile()).clone()
    }

    /// Whether the compiler accepts it, warnings aside.
    pub fn compiles(&self) -> bool {
        let mut command = Command::new(&self.compiler);
        command
            .args(&self.flags)
            .args(["-w", "-fsyntax-only", "-Iinclude"]);
        command.arg(&self.source).output().unwrap().status.success()
    }

    fn compile(&self) -> PathBuf {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(self);
        let name = self.source.file_stem().unwrap().display();
        let path = build_folder().join(format!("{name}-{hash:x}"));
        // Another test process may be running the last build.
        let fresh = path.with_extension(format!("{hash:x}-{}", std::process::id()));
        let mut command = Command::new(&self.compiler);
        command.args([
            "-O2",
            "-g",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-Iinclude",
            "-pthread",
        ]);
        command.args(&self.flags).arg(&self.source);
        command.arg("-o").arg(&fresh);
        if self.link != Link::Object {
            command.arg("-xnone");
        }
        match self.link {
            Link::Shared => {
                let rpath = format!("-Wl,-rpath,{}", libraries().display());
                command
                    .arg("-L")
                    .arg(libraries())
                    .args(["-lscopestats", &rpath])
            }
            Link::Static => command.arg(libraries().join("libscopestats.a")),
            Link::Nothing => &mut command,
            Link::Object => command.arg("-c"),
        };
        if self.link != Link::Object {
            command.args(["-ldl", "-lm"]);
        }
        succeed(&mut command);
        fs::rename(fresh, &path).unwrap();
        path
    }
}

/// A folder to run programs in.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn join(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(path)
    }

    /// The names in a folder inside this one, sorted.
    pub fn list(&self, path: &str) -> Vec<String> {
        let entries = fs::read_dir(self.join(path)).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// In whichever format it has.
    pub fn trace_path(&self) -> PathBuf {
        let compact = Some(self.join("scope_stats/scope_stats.compact"));
        (compact.filter(|it| it.exists())).unwrap_or(self.join("scope_stats/scope_stats.jsonl"))
    }

    pub fn rings_path(&self) -> PathBuf {
        self.join("scope_stats/scope_stats.rings")
    }

    pub fn trace(&self) -> Trace {
        Trace::read(&self.trace_path())
    }

    /// Every trace in a folder inside this one, by name.
    pub fn traces(&self, path: &str) -> Vec<Trace> {
        let names = self
            .list(path)
            .into_iter()
            .filter(|name| name.ends_with(".jsonl"));
        names
            .map(|name| Trace::read(&self.join(path).join(name)))
            .collect()
    }

    /// Any program, with no variable that the library reads.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Launch {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env_clear()
            .envs(env::var_os("PATH").map(|path| ("PATH", path)));
        Launch(command)
    }

    pub fn program(&self, build: &Build, arguments: &str) -> Launch {
        let runner = setting("RUNNER").unwrap_or_default();
        let mut words = runner
            .split_whitespace()
            .map(PathBuf::from)
            .chain([build.path()]);
        let mut launch = self.command(words.next().unwrap());
        launch.0.args(words);
        launch.args(arguments)
    }

    /// With profiling on through the environment.
    pub fn profiled(&self, source: &'static str, arguments: &str) -> Launch {
        self.program(&Build::of(source), arguments)
            .env("SCOPESTATS", "1")
    }

    pub fn cli(&self, arguments: &str) -> Launch {
        self.command(env!("CARGO_BIN_EXE_scopestats"))
            .args(arguments)
    }
}

/// The trace of a scenario that succeeds and prints no warning.
pub fn record(source: &'static str, arguments: &str) -> Trace {
    let folder = Folder::new();
    assert_eq!(folder.profiled(source, arguments).succeed().stderr, "");
    folder.trace()
}

pub struct Launch(Command);

impl Launch {
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    /// Split at spaces.
    pub fn args(self, arguments: &str) -> Self {
        arguments.split_whitespace().fold(self, Self::arg)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn spawn(mut self) -> Running {
        let stderr = tempfile::tempfile().unwrap();
        let command = self
            .0
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr.try_clone().unwrap());
        Running {
            child: command.spawn().unwrap(),
            stderr,
        }
    }

    /// Returns once the scenario has said that it is ready.
    pub fn spawn_ready(self) -> Running {
        let mut running = self.spawn();
        let mut line = String::new();
        BufReader::new(running.child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        assert_eq!(line, "ready\n", "{}", running.finish().stderr);
        running
    }

    pub fn run(self) -> Outcome {
        self.spawn().finish()
    }

    #[track_caller]
    pub fn succeed(self) -> Outcome {
        let outcome = self.run();
        assert!(
            outcome.status.success(),
            "{}: {}",
            outcome.status,
            outcome.stderr
        );
        outcome
    }
}

/// Killed when dropped.
pub struct Running {
    pub child: Child,
    stderr: File,
}

impl Running {
    /// Closes its input, and waits.
    pub fn finish(&mut self) -> Outcome {
        drop(self.child.stdin.take());
        let pipe = self.child.stdout.take().unwrap();
        let stdout = thread::spawn(|| io::read_to_string(pipe).unwrap());
        let mut status = None;
        wait_until(|| {
            status = self.child.try_wait().unwrap();
            status.is_some()
        });
        let mut stderr = Vec::new();
        self.stderr
            .rewind()
            .and_then(|()| self.stderr.read_to_end(&mut stderr))
            .unwrap();
        let stderr = String::from_utf8_lossy(&stderr).into();
        Outcome {
            status: status.unwrap(),
            stdout: stdout.join().unwrap(),
            stderr,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // `wait` would close the input, and a wrapper's child could then finish before it is killed.
        let _input = self.child.stdin.take();
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn numbers(&self) -> Vec<i64> {
        self.stdout
            .split_whitespace()
            .map(|word| word.parse().unwrap())
            .collect()
    }
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < DEADLINE, "it hangs");
        thread::sleep(Duration::from_millis(1));
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
