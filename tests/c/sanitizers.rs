use crate::harness::{Build, Folder, Link, skips_when_emulated, skips_without};

const SCENARIOS: [(&str, &str); 11] = [
    ("api.c", "counters_and_spans"),
    ("api.c", "run_time_sites"),
    ("api.c", "restart"),
    ("api.c", "sampler"),
    ("misuse.c", "refused_calls"),
    ("threads.c", "churn 20"),
    (
        "threads.c",
        "restarts_among_writers --scope-stats-ring-size 4K",
    ),
    ("wrapper.cpp", "exceptions"),
    ("tags.c", "lengths"),
    ("summary.c", "lookups"),
    ("summary.c", "everything 50 --scope-stats-mode summary"),
];

fn run_all(checker: &str, build: impl Fn(Build) -> Build) {
    run_each(SCENARIOS.into_iter(), checker, build);
}

/// `checker` is the command that runs the program, and fails or prints if it finds a fault.
fn run_each(
    scenarios: impl Iterator<Item = (&'static str, &'static str)>,
    checker: &str,
    build: impl Fn(Build) -> Build,
) {
    for (source, scenario) in scenarios {
        let folder = Folder::new();
        let (program, options) = checker.split_once(' ').unwrap();
        let launch = folder
            .command(program)
            .args(options)
            .arg(build(Build::of(source)).path())
            .args(scenario);
        let outcome = launch
            .env("SCOPESTATS", "1")
            .env("TSAN_OPTIONS", "atexit_sleep_ms=0")
            .succeed();
        assert_eq!(outcome.stderr, "", "{scenario}");
        if !scenario.ends_with("mode summary") {
            assert_eq!(folder.trace().meta["complete"], true);
        }
    }
}

fn run_sanitized(sanitizers: &str) {
    // Older sanitizers can't place their shadow memory under a new kernel's randomisation.
    if skips_when_emulated() || skips_without(&["setarch", "-R", "true"]) {
        return;
    }
    for link in [Link::Shared, Link::Static] {
        run_all("setarch -R", |build| {
            build
                .flags(&[&format!("-fsanitize={sanitizers}")])
                .link(link)
        });
    }
}

#[test]
fn hosts_are_clean_under_the_address_and_undefined_behaviour_sanitizers() {
    run_sanitized("address,undefined");
}

#[test]
fn hosts_are_clean_under_the_thread_sanitizer() {
    run_sanitized("thread");
}

#[test]
fn hosts_are_clean_under_the_memory_sanitizer() {
    if skips_when_emulated()
        || skips_without(&["setarch", "-R", "true"])
        || skips_without(&["clang", "--version"])
    {
        return;
    }
    for link in [Link::Shared, Link::Static] {
        // It needs an instrumented C++ library, which no distribution has.
        let in_c = SCENARIOS.into_iter().filter(|it| it.0.ends_with(".c"));
        run_each(in_c, "setarch -R", |build| {
            let build = build.compiler("clang").link(link);
            build.flags(&["-fsanitize=memory", "-O1"])
        });
    }
}

#[test]
fn hosts_are_clean_under_valgrind() {
    if !skips_when_emulated() && !skips_without(&["valgrind", "--version"]) {
        run_all(
            "valgrind -q --error-exitcode=99 --leak-check=full --fair-sched=yes",
            |build| build,
        );
    }
}
