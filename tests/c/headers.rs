use std::process::Command;

use crate::harness::{
    Build, Folder, Link, WARNINGS, libraries, skips_when_emulated, skips_without, succeed,
};

fn strict_builds() -> Vec<Build> {
    let build = Build::of("every_macro.c")
        .flags(&WARNINGS)
        .flags(&["-Wconversion", "-Wundef"]);
    let cpp_warnings = ["-Wold-style-cast", "-Wzero-as-null-pointer-constant"];
    let mut builds = vec![
        build.clone().flags(&["-std=c99"]),
        build.cpp().flags(&cpp_warnings),
    ];
    if !skips_when_emulated() && !skips_without(&["clang", "--version"]) {
        builds.extend([
            builds[0].clone().compiler("clang"),
            builds[1].clone().compiler("clang++"),
        ]);
    }
    builds
}

#[test]
fn the_headers_compile_clean_and_every_macro_records() {
    for build in strict_builds() {
        let folder = Folder::new();
        folder.program(&build, "--scope-stats-task").succeed();
        let trace = folder.trace();
        trace.assert_whole();
        assert_eq!(
            (trace.records().count(), trace.counter("most", "max")),
            (19, 7),
            "{build:?}"
        );
    }
}

#[test]
fn disabled_they_compile_clean_and_need_no_library() {
    for build in strict_builds() {
        let build = build
            .flags(&["-DSCOPESTATS_DISABLE", "-O0"])
            .link(Link::Nothing);
        let folder = Folder::new();
        folder.program(&build, "--enable-scope-stats").succeed();
        assert!(folder.list(".").is_empty());
    }
}

#[test]
fn the_library_exports_what_the_header_declares_and_no_more() {
    let library = libraries().join("libscopestats.so.0");
    let symbols = succeed(
        Command::new("nm")
            .args(["-D", "--defined-only", "-j"])
            .arg(library),
    );
    let header = std::fs::read_to_string("include/scopestats_abi.h").unwrap();
    for symbol in symbols.lines() {
        let is_declared = ["(", ";"]
            .iter()
            .any(|after| header.contains(&format!("{symbol}{after}")));
        assert!(symbol.starts_with("scopestats_") && is_declared, "{symbol}");
    }
    // This library is the recorder alone. The sweeps' own test program calls each of the rest.
    let sweeps = (header.split("SCOPESTATS_API").skip(1))
        .filter(|it| it.split('(').next().unwrap().contains("scopestats_sweep_"));
    assert_eq!(
        symbols.lines().count() + sweeps.count(),
        header.matches("SCOPESTATS_API").count() + 1
    );
}
