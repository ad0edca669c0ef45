//! Building from source elsewhere: from a git URL, and from the source archive.

use crate::dist::with_packages;
use crate::installed::assert_cmake_consumer_works;
use crate::support::{Shell, VERSION, lock_cache};

/// Builds a copy of the source. It takes its dependencies from the checkout's release build. Its own
/// crates and build scripts get other settings, which is quicker and leaves the checkout's in place.
fn build_copy(shell: &Shell, lines: &str) {
    shell.run(&format!(
        "export CARGO_BUILD_TARGET=$(rustc --print host-tuple) CARGO_PROFILE_RELEASE_OPT_LEVEL=0 \
             CARGO_PROFILE_RELEASE_BUILD_OVERRIDE_OPT_LEVEL=1
         {lines}"
    ));
}

fn assert_command_line_works(shell: &Shell) {
    shell.write(
        "run.jsonl",
        r#"{"version":6,"scopestats":1,"complete":true,"fatal":false,"dropped":0,"total":2}
{"site":"app.c:12","name":"step","phase":"begin","task_id":0,"depth":0,"ring":0,"tid":1,"ts":950}
{"site":"app.c:12","name":"step","phase":"end","task_id":0,"depth":0,"ring":0,"tid":1,"ts":1200,"dur":250}
"#,
    );
    let summary = shell.run("prefix/bin/scopestats summary run.jsonl --json");
    let summary: serde_json::Value = serde_json::from_str(&summary).unwrap();
    assert_eq!(summary["scopes"][0]["total_ns"], 250);
}

#[test]
fn cmake_fetches_and_builds_the_recorder_alone_from_a_git_url() {
    let shell = Shell::with_consumer();
    if shell.lacks("cmake --version") || shell.lacks("git --version") {
        return;
    }
    let _lock = lock_cache();
    shell.commit_checkout();
    build_copy(
        &shell,
        r#"cmake -B out -DREPOSITORY="file://$CACHE/repository" -DSCOPESTATS_FEATURES= \
               -DSCOPESTATS_CARGO_TARGET_DIR="$CARGO_TARGET_DIR"
           cmake --build out --parallel"#,
    );
    assert_cmake_consumer_works(&shell);
    assert!(!has_sweeps(&shell));
}

#[test]
fn cargo_installs_from_a_git_url() {
    let shell = Shell::new();
    if shell.lacks("git --version") {
        return;
    }
    let _lock = lock_cache();
    shell.commit_checkout();
    build_copy(
        &shell,
        r#"cargo install --locked --root prefix --git "file://$CACHE/repository" scopestats"#,
    );
    assert_command_line_works(&shell);
}

#[test]
fn the_source_archive_installs_with_cargo_and_make_and_is_vendored_with_cmake() {
    let Some(shell) = with_packages() else { return };
    let _lock = lock_cache();
    // Unpacking with new times keeps cargo from taking another copy's build for this one's.
    shell.run(&format!(
        "tar --extract --touch --file dist/scopestats-{VERSION}.tar.gz
         mv scopestats-{VERSION} source"
    ));
    build_copy(&shell, "cargo install --locked --root prefix --path source");
    assert_command_line_works(&shell);

    build_copy(&shell, "rm -r prefix; env -u BUILD make -C source install");
    assert_command_line_works(&shell);
    shell.run("cc main.c work.c -Iprefix/include prefix/lib/libscopestats.a -lpthread -ldl -lm");
    shell.assert_profiles("./a.out");

    if shell.lacks("cmake --version") {
        return;
    }
    build_copy(
        &shell,
        r#"cmake -B out -DFOLDER=source -DSCOPESTATS_CARGO_TARGET_DIR="$CARGO_TARGET_DIR"
           cmake --build out --parallel"#,
    );
    assert_cmake_consumer_works(&shell);
    assert!(has_sweeps(&shell));
}

fn has_sweeps(shell: &Shell) -> bool {
    let symbols = shell.run("nm --dynamic $(find out -name libscopestats.so.0)");
    symbols.contains("scopestats_sweep_")
}

/// Cargo.toml names a few crates only to keep this true.
#[test]
fn a_part_of_the_product_shares_its_dependencies_with_the_whole() {
    let shell = Shell::new();
    let crates = |features: &str| {
        shell.run(&format!(
            r#"cargo tree --manifest-path "$CHECKOUT/Cargo.toml" --locked --edges normal,build \
                   --no-default-features --features "{features}" --prefix none --format '{{p}} {{f}}' |
                   sed 's/ (\*)$//; /^scopestats /d' | sort --unique"#
        ))
    };
    let whole = crates("cli");
    for features in ["", "sweep"] {
        for line in crates(features).lines() {
            // The PNG encoder gives flate2 a second back end, and only our own crates are above it.
            let is_shared = whole.lines().any(|it| it == line) || line.starts_with("flate2 ");
            assert!(is_shared, "the whole has other features than {line}");
        }
    }
}
