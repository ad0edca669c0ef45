//! The packages of `make dist`, used by someone who has no Rust.

use serde_json::Value;

use crate::support::{Shell, VERSION, lock_cache, number};

const DEADLOCK: i32 = 3;

/// With the consumer's sources, and the packages in `dist/`.
pub fn with_packages() -> Option<Shell> {
    let shell = Shell::with_consumer();
    if shell.lacks("git --version") {
        return None;
    }
    let _lock = lock_cache();
    shell.commit_checkout();
    shell.run(
        r#"export GIT_DIR="$CACHE/repository/.git" GIT_WORK_TREE="$CHECKOUT"
           make -C "$CHECKOUT" dist DIST="$PWD/dist""#,
    );
    Some(shell)
}

/// Takes the example runtime from a deadlock to a size that fits, with what is in `prefix/`.
fn assert_does_the_main_job(shell: &Shell) {
    shell.run(
        r#"cc "$CHECKOUT"/examples/runtime/*.c -o runtime -pthread \
               $(pkg-config --cflags --libs scopestats) -Wl,-rpath,"$PREFIX/lib""#,
    );
    let runtime = |heap: u64| format!("./runtime --plan 9K/8K/7K/3K,9K --heap {heap}");
    let json = |command: &str| -> Value {
        serde_json::from_str(&shell.run(&format!("prefix/bin/scopestats {command} --json")))
            .unwrap()
    };

    shell.fail(&(runtime(18 << 10) + " --enable-scope-stats"), DEADLOCK);
    assert_eq!(json("summary .")["status"]["runs"][0]["fatal"], true);

    shell.run(&(runtime(1 << 20) + " --scope-stats-task"));
    let advice = &json("capacity . --resource heap")["advice"][0];
    assert_eq!(number(advice, "safe_from"), 19 << 10);
    let advised = number(advice, "recommended");
    assert!(advised < 1 << 20, "{advice}");

    shell.run(&(runtime(advised) + " --enable-scope-stats"));
    assert_eq!(json("summary .")["status"]["runs"][0]["fatal"], false);
}

#[test]
fn the_tarball_and_the_deb_each_do_the_main_job() {
    let Some(shell) = with_packages() else { return };
    if shell.lacks("pkg-config --version") {
        return;
    }
    shell.run(&format!(
        "mkdir prefix
         tar --extract --strip-components 1 --directory prefix \
             --file dist/scopestats-{VERSION}-linux-$(uname -m).tar.gz"
    ));
    assert_does_the_main_job(&shell);
    let licences = shell.run("cat prefix/share/doc/scopestats/THIRD-PARTY-LICENSES");
    for name in ["==== wgpu-", "Bitstream Vera", "Meta Platforms"] {
        assert!(licences.contains(name), "no {name} among the licences");
    }

    if shell.lacks("dpkg-deb --version") {
        return;
    }
    let fields = shell.run("dpkg-deb --field dist/*.deb Package Version Depends");
    let expected = format!("Package: scopestats\nVersion: {VERSION}\nDepends: libc6 (>= 2.");
    assert!(fields.starts_with(&expected), "{fields}");
    shell.run(
        "dpkg-deb --extract dist/*.deb root
         diff --recursive --no-dereference prefix root/usr
         rm -r prefix; mv root/usr prefix",
    );
    assert_does_the_main_job(&shell);
}
