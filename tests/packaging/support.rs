//! Builds the products with make, runs shell lines and reads traces.

use serde_json::Value;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use tempfile::TempDir;

use crate::skip;

pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Holds what the tests build.
pub const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/packaging");

/// The tests share one release build with each other, with the C tests and with a plain `make`.
const TARGET_DIR: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/..");

/// Keeps other tests, in any process, from building into the cache until it is dropped.
pub fn lock_cache() -> File {
    fs::create_dir_all(CACHE).unwrap();
    let file = File::create(Path::new(CACHE).join("lock")).unwrap();
    file.lock().unwrap();
    file
}

/// An empty folder outside the checkout, and a shell to work in it.
pub struct Shell {
    folder: TempDir,
}

impl Shell {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
        }
    }

    /// With the consumer's sources, and a copy of scopestats in `$PREFIX` that was staged,
    /// for another prefix, and then moved.
    pub fn with_installed_copy() -> Self {
        let shell = Self::with_consumer();
        shell.make(r#"install DESTDIR="$PWD/staged tree" PREFIX=/opt/scopestats"#);
        shell.run(r#"mv "staged tree/opt/scopestats" "$PREFIX" && rmdir -p "staged tree/opt""#);
        shell
    }

    pub fn with_consumer() -> Self {
        let shell = Self::new();
        shell.run(r#"cp "$CHECKOUT"/tests/packaging/consumer/* ."#);
        shell
    }

    /// With the example `name` as `./name`.
    pub fn with_example(name: &str) -> Self {
        let shell = Self::new();
        shell.make(&format!(r#""$BUILD/examples/{name}""#));
        shell.run(&format!(r#"ln -s "$BUILD/examples/{name}" ."#));
        shell
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn make(&self, arguments: &str) -> String {
        let _lock = lock_cache();
        self.run(&format!(r#"make -C "$CHECKOUT" {arguments}"#))
    }

    /// Commits the working tree, uncommitted edits included, to a new `$CACHE/repository`.
    /// The caller holds the cache's lock.
    pub fn commit_checkout(&self) {
        self.run(
            r#"rm -rf "$CACHE/repository"
               git init --quiet --initial-branch main "$CACHE/repository"
               export GIT_DIR="$CACHE/repository/.git" GIT_WORK_TREE="$CHECKOUT"
               git add --all
               git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
                   commit --quiet --no-verify --message snapshot"#,
        );
    }

    pub fn try_run(&self, line: &str) -> Output {
        let mut command = Command::new("bash");
        command.args(["-e", "-o", "pipefail", "-c", line]);
        for (name, _) in std::env::vars_os() {
            let steering = ["SCOPESTATS", "MAKE", "LD_LIBRARY_PATH", "DESTDIR", "GIT_"];
            if (steering.iter()).any(|start| name.to_string_lossy().starts_with(start)) {
                command.env_remove(name);
            }
        }
        command
            .current_dir(self.folder.path())
            .env("CHECKOUT", CHECKOUT)
            .env("CACHE", CACHE)
            .env("PROFILE", "release")
            .env("BUILD", format!("{CACHE}/build"))
            .env("CARGO_TARGET_DIR", TARGET_DIR)
            .env("PREFIX", self.path("prefix"))
            .env("PKG_CONFIG_PATH", self.path("prefix/lib/pkgconfig"))
            .output()
            .unwrap()
    }

    /// Runs a line that must succeed, and returns its standard output.
    pub fn run(&self, line: &str) -> String {
        let output = self.try_run(line);
        let stdout = String::from_utf8_lossy(&output.stdout);
        let stderr = String::from_utf8_lossy(&output.stderr);
        let status = output.status;
        assert!(status.success(), "{line}\n{status}\n{stdout}{stderr}");
        stdout.into_owned()
    }

    /// Runs a line that must exit with `status`, and returns its standard error.
    pub fn fail(&self, line: &str, status: i32) -> String {
        let output = self.try_run(line);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{line}\n{stderr}");
        stderr.into_owned()
    }

    /// Whether the test must be skipped because `probe` fails.
    pub fn lacks(&self, probe: &str) -> bool {
        skip::unless(self.try_run(probe).status.success(), &format!("`{probe}`"))
    }

    /// Takes the trace that the last program left in this folder.
    pub fn trace(&self) -> Trace {
        let trace = Trace::read(&self.path("scope_stats/scope_stats.jsonl"));
        fs::remove_dir_all(self.path("scope_stats")).unwrap();
        trace
    }

    /// Runs a program built from `consumer/work.c`. That never calls stop, so a complete trace
    /// also shows that the stop at exit survived linking.
    pub fn assert_profiles(&self, program: &str) {
        let stdout = self.run(&format!("SCOPESTATS=1 {program}"));
        assert_eq!(stdout.trim(), VERSION);
        let trace = self.trace();
        assert_eq!(trace.header["complete"], true);
        assert_eq!(trace.outline(), "+work -work");
    }

    pub fn needs_shared_library(&self, program: &str) -> bool {
        let dynamic = self.run(&format!("readelf --dynamic {program}"));
        dynamic.contains("[libscopestats.so.0]")
    }
}

pub struct Trace {
    pub header: Value,
    pub records: Vec<Value>,
}

impl Trace {
    pub fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap_or_else(|e| panic!("{}: {e}", path.display()));
        let mut lines = text.lines().map(|line| serde_json::from_str(line).unwrap());
        Self {
            header: lines.next().unwrap(),
            records: lines.collect(),
        }
    }

    pub fn phase<'a>(&'a self, phase: &'a str) -> impl Iterator<Item = &'a Value> {
        self.records.iter().filter(move |r| r["phase"] == phase)
    }

    /// The scopes' names in order: `+` for a begin, `-` for an end and `!` for an unwound end.
    pub fn outline(&self) -> String {
        let words = self.records.iter().filter_map(|record| {
            let mark = match record["phase"].as_str()? {
                "begin" => '+',
                "end" if record["unwound"] == true => '!',
                "end" => '-',
                _ => return None,
            };
            Some(format!("{mark}{}", record["name"].as_str()?))
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

pub fn number(record: &Value, key: &str) -> u64 {
    (record[key].as_u64()).unwrap_or_else(|| panic!("no number {key} in {record}"))
}
