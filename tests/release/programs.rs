//! Each release's headers expand into users' programs, which must work with every later library.
//!
//! A release's folder holds its headers and help, a program that uses what it added, and the records that
//! its own library wrote for that program, as C and as C++. It is never changed after.

use crate::stored::assert_keeps;
use crate::support::{Folder, in_checkout, shared_library};

pub const RELEASES: [&str; 2] = ["0.1", "0.2"];

/// With each release's folder, today's headers in `now/include`, and today's library.
fn unpacked() -> Folder {
    let folder = Folder::with(&[]);
    let [here, include] = ["tests/release", "include"].map(in_checkout);
    let (releases, library) = (RELEASES.join(" "), shared_library());
    let script = format!(
        "for it in check.h {releases}; do cp -r {here:?}/$it .; done; gunzip -r .
         mkdir now; cp -r {include:?} now; ln -s {library:?} libscopestats.so.0"
    );
    folder.shell(&script).text();
    folder
}

/// Each program is also built with all later headers, since its source must keep compiling.
fn check(compiler: &str, language: &str) {
    let folder = unpacked();
    for (index, release) in RELEASES.iter().enumerate() {
        for headers in RELEASES[index..].iter().chain(&["now"]) {
            // When a counter's lines are written is up to the collector.
            let script = format!(
                "{compiler} -I{headers}/include {release}/program.c -o program \
                     -xnone libscopestats.so.0 -Wl,-rpath,\"$PWD\"
                 rm -rf run; env -i ./program --scope-stats-task --scope-stats-out run
                 sed '1d; /\"phase\":\"counter\"/d' run/scope_stats/scope_stats.jsonl"
            );
            let records = folder.shell(&script).text();
            let expected = folder.path(&format!("{release}/{language}.jsonl"));
            assert_keeps(&expected, &records, &script);
        }
    }
}

#[test]
fn released_c_programs_work() {
    check("cc", "c");
}

#[test]
fn released_cpp_programs_work() {
    check("c++ -std=c++11 -xc++", "cpp");
}

#[test]
fn a_released_allocator_is_replayed() {
    let trace = r#"{"version":6,"scopestats":2,"complete":true,"total":4,"resources":[{"name":"heap","kind":"pool"}]}
{"site":"a.c:1","phase":"alloc","_resource":"heap","_seq":0,"_block":1,"_size":200,"ring":0,"tid":1}
{"site":"a.c:2","phase":"resize","_resource":"heap","_seq":1,"_block":1,"_new_block":2,"_size":300,"ring":0,"tid":1}
{"site":"a.c:3","phase":"free","_resource":"heap","_seq":2,"_block":2,"ring":0,"tid":1}
{"site":"a.c:4","phase":"alloc","_resource":"heap","_seq":3,"_block":3,"_size":100,"ring":0,"tid":1}"#;
    let answer = unpacked().shell(&format!(
        "cc -shared -fPIC -I0.2/include 0.2/allocator.c -o allocator.so
         echo '{trace}' >trace.jsonl
         scopestats capacity trace.jsonl --replay ./allocator.so --json"
    ));
    assert_eq!(answer.json()["resources"][0]["minimum"], 310);
}
