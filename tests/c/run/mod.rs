//! `scopestats run`, from a tree like an installed one.

mod command;
mod functions;
mod malloc;
mod nvtx;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::Value;

use crate::harness::{Build, Folder, Launch, Link, libraries};

/// The command, in `bin/` beside the libraries.
fn installed() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        let bin = libraries().with_file_name("bin");
        let fresh = bin.join(format!("fresh-{}", std::process::id()));
        fs::create_dir_all(&bin).unwrap();
        // A copy would be open for writing in other tests' children, and so could not be run.
        fs::hard_link(env!("CARGO_BIN_EXE_scopestats"), &fresh).unwrap();
        fs::rename(&fresh, bin.join("scopestats")).unwrap();
        _ = fs::remove_file(fresh);
        bin.join("scopestats")
    });
    &PATH
}

/// A program that does not link the library.
fn plain(source: &'static str) -> Build {
    (Build::of(source).flags(&["-DSCOPESTATS_DISABLE"])).link(Link::Nothing)
}

fn instrumented(source: &'static str) -> Build {
    plain(source).flags(&["-finstrument-functions"])
}

fn run_with(folder: &Folder, flags: &str) -> Launch {
    folder.command(installed()).arg("run").args(flags).arg("--")
}

fn run(folder: &Folder, flags: &str, build: &Build, arguments: &str) -> Launch {
    run_with(folder, flags).arg(build.path()).args(arguments)
}

struct Summary(Value);

impl Summary {
    fn of(folder: &Folder) -> Self {
        let text = folder.cli("summary . --json").succeed().stdout;
        Self(serde_json::from_str(&text).unwrap())
    }

    /// Of a program that succeeds.
    fn after(flags: &str, build: &Build, arguments: &str) -> Self {
        let folder = Folder::new();
        run(&folder, flags, build, arguments).succeed();
        Self::of(&folder)
    }

    fn rows<'a>(&'a self, list: &str, name: &'a str) -> impl Iterator<Item = &'a Value> {
        let rows = self.0[list].as_array().unwrap().iter();
        rows.filter(move |row| row["name"] == name)
    }

    fn count(&self, list: &str, name: &str) -> u64 {
        (self
            .rows(list, name)
            .map(|it| it["count"].as_u64().unwrap()))
        .sum()
    }

    fn scopes<const N: usize>(&self, names: [&str; N]) -> [u64; N] {
        names.map(|name| self.count("scopes", name))
    }

    #[track_caller]
    fn assert_healthy(&self) {
        assert_eq!(self.0["status"]["healthy"], true, "{}", self.0["status"]);
    }

    fn heap(&self) -> &Value {
        assert_eq!(self.0["pools"][0]["resource"], "malloc");
        &self.0["pools"][0]
    }

    /// The bytes of the holders in `list` that have this name, or of all.
    fn held(&self, list: &str, name: Option<&str>) -> u64 {
        let holders = self.heap()[list].as_array().unwrap().iter();
        let chosen = holders.filter(|it| name.is_none_or(|name| it["name"] == name));
        chosen.map(|it| it["size"].as_u64().unwrap()).sum()
    }
}

/// The depths at which scopes of this name began, without repeats.
fn depths(folder: &Folder, name: &str) -> Vec<u64> {
    let trace = folder.trace();
    let begins = trace.phase("begin").filter(|it| it["name"] == name);
    let mut depths = Vec::from_iter(begins.map(|it| it["depth"].as_u64().unwrap()));
    depths.sort_unstable();
    depths.dedup();
    depths
}
