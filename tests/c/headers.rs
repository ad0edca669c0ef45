use std::process::Command;

use crate::harness::{
    Build, Folder, Link, WARNINGS, libraries, skips_when_emulated, skips_without, succeed,
};
use crate::trace::show;

fn strict_builds() -> Vec<Build> {
    strict_builds_of("every_macro.c")
}

/// As C and as C++, in turn, for each compiler.
fn strict_builds_of(source: &'static str) -> Vec<Build> {
    let build = Build::of(source)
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
            (30, 7),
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
fn a_hook_takes_its_functions_name_and_needs_no_guard() {
    for (index, build) in strict_builds_of("function_names.c").into_iter().enumerate() {
        let (build, folder) = (build.flags(&["-O0"]), Folder::new());
        folder.program(&build, "--enable-scope-stats").succeed();
        let trace = folder.trace();
        let names = Vec::from_iter(trace.phase("begin").map(|begin| show(begin, "name")));
        assert_eq!(names[..2], ["plain"; 2], "{build:?}");
        assert_eq!(trace.counter("plain", "sum"), 1);
        assert!(!succeed(Command::new("nm").arg(build.path())).contains("_ZGV"));
        let disabled = build.clone().flags(&["-DSCOPESTATS_DISABLE"]);
        disabled.link(Link::Nothing).path();
        if index % 2 == 0 {
            continue;
        }
        assert_eq!([&names[2], &names[5]], ["int ns::add(int, int)", "generic"]);
        let folder = Folder::new();
        let filter = format!("--enable-scope-stats={},{}", names[2], names[4]);
        let outcome = folder.program(&build, "").arg(filter).succeed();
        assert_eq!(outcome.stderr, "");
        let trace = folder.trace();
        let kept = Vec::from_iter(trace.phase("begin").map(|begin| show(begin, "name")));
        assert_eq!(kept, [&*names[2], &names[4]]);
    }
}

#[test]
fn a_name_that_could_change_does_not_compile() {
    for build in strict_builds_of("function_names.c") {
        for switch in ["-DENABLED", "-DSCOPESTATS_DISABLE"] {
            let compiles = ["__func__", "pointer", "buffer"].map(|name| {
                let flags = [switch, &format!("-DCHANGING_NAME={name}")];
                build.clone().flags(&flags).compiles()
            });
            assert_eq!(compiles, [true, false, false], "{build:?} {switch}");
        }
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

/// The scopes that the program of two source files records, for each compiler and optimisation
/// level and for both link orders.
fn scopes_of_merged(main_flag: &str, other_flag: &str) -> Vec<String> {
    let mut compilers = vec![Build::of("merged_main.cpp")];
    if !skips_when_emulated() && !skips_without(&["clang", "--version"]) {
        compilers.push(compilers[0].clone().compiler("clang++"));
    }
    let mut results = Vec::new();
    for (compiler, level) in compilers.iter().flat_map(|it| [(it, "-O0"), (it, "-O2")]) {
        let object = |source, flag| {
            let build = compiler.clone().source(source).link(Link::Object);
            build.flags(&[level, "-g0", flag]).path()
        };
        let main = object("merged_main.cpp", main_flag);
        let other = object("merged_other.cpp", other_flag);
        for objects in [[&main, &other], [&other, &main]] {
            let folder = Folder::new();
            folder.program(&compiler.linking(&objects), "").succeed();
            let trace = folder.trace();
            let names = trace.phase("begin").map(|begin| show(begin, "name"));
            results.push(Vec::from_iter(names).join(" "));
        }
    }
    results.dedup();
    results
}

#[test]
fn scopes_in_inline_functions_keep_their_names() {
    assert_eq!(
        scopes_of_merged("-Wall", "-Wall"),
        [["wrapped parse solve left right work void work()"; 2].join(" ")]
    );
}

#[test]
fn objects_with_and_without_profiling_link_in_any_order() {
    assert_eq!(
        scopes_of_merged("-DOTHER_IS_DISABLED", "-DSCOPESTATS_DISABLE"),
        ["wrapped"]
    );
}
