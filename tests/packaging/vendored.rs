//! Building from source elsewhere: from a git URL, and from the packaged crate.

use crate::installed::assert_cmake_consumer_works;
use crate::support::{CACHE, Shell, VERSION, lock_cache};

/// Commits the working tree, uncommitted edits included, to a new repository. Returns its URL.
fn publish(shell: &Shell) -> String {
    shell.run(
        r#"rm -rf "$CACHE/repository"
           git init --quiet --initial-branch main "$CACHE/repository"
           export GIT_DIR="$CACHE/repository/.git" GIT_WORK_TREE="$CHECKOUT"
           git add --all
           git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
               commit --quiet --no-verify --message snapshot"#,
    );
    format!("file://{CACHE}/repository")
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
fn cmake_fetches_and_builds_from_a_git_url() {
    let shell = Shell::with_consumer();
    if shell.lacks("cmake --version") || shell.lacks("git --version") {
        return;
    }
    let _lock = lock_cache();
    let url = publish(&shell);
    shell.run(&format!(
        r#"cmake -B out -DREPOSITORY="{url}" -DSCOPESTATS_CARGO_PROFILE=dev \
               -DSCOPESTATS_CARGO_TARGET_DIR="$CARGO_TARGET_DIR"
           cmake --build out --parallel"#
    ));
    assert_cmake_consumer_works(&shell);
}

#[test]
fn cargo_installs_from_a_git_url() {
    let shell = Shell::new();
    if shell.lacks("git --version") {
        return;
    }
    let _lock = lock_cache();
    let url = publish(&shell);
    shell.run(&format!(
        r#"cargo install --debug --locked --root prefix --git "{url}" scopestats"#
    ));
    assert_command_line_works(&shell);
}

#[test]
fn the_packaged_crate_installs_with_cargo_and_with_make() {
    let shell = Shell::with_consumer();
    let _lock = lock_cache();
    // Unpacking with new times keeps cargo from taking the checkout's build for this one's.
    shell.run(&format!(
        r#"cargo package --manifest-path "$CHECKOUT/Cargo.toml" --locked --allow-dirty --no-verify
           tar --extract --touch --file "$CARGO_TARGET_DIR/package/scopestats-{VERSION}.crate"
           cargo install --debug --locked --root prefix --path scopestats-{VERSION}"#
    ));
    assert_command_line_works(&shell);

    shell.run(&format!(
        "env -u BUILD make -C scopestats-{VERSION} install
         cc main.c work.c -Iprefix/include prefix/lib/libscopestats.a -lpthread -ldl -lm"
    ));
    shell.assert_profiles("./a.out");
}
