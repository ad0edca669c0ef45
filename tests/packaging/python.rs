//! The wheel, in a fresh virtual environment, used by someone who has no Rust.

use crate::manual::{blocks_of, pages, read};
use crate::skip;
use crate::support::{Shell, VERSION, lock_cache};

/// Leaves cargo off the path.
const ACTIVATE: &str = r#"export PATH="$PWD/venv/bin:/usr/bin:/bin" PYTHONDONTWRITEBYTECODE=1
                          unset PYTHONPATH PKG_CONFIG_PATH"#;

fn in_venv(shell: &Shell, line: &str) -> String {
    shell.run(&format!("{ACTIVATE}\n{line}"))
}

/// One test, since each part needs the wheel, which takes seconds to pack.
#[test]
fn the_wheel_works_from_python_and_from_c() {
    let shell = Shell::with_consumer();
    if shell.lacks(r#""$CHECKOUT/build/venv/bin/python" -m pytest --version && cmake --version"#) {
        return;
    }
    shell.make(r#"wheel DIST="$PWD/dist""#);
    let wheel = shell.run("ls dist");
    assert!(
        wheel.starts_with(&format!("scopestats-{VERSION}-cp39-abi3-manylinux_2_")),
        "{wheel}"
    );
    shell.run(
        r#""$CHECKOUT/build/venv/bin/python" -m venv --without-pip venv
           "$CHECKOUT/build/venv/bin/python" -m pip --python venv/bin/python install --no-index dist/*.whl"#,
    );
    assert_holds_all_that_is_installed(&shell);
    assert_builds_c_programs(&shell);
    assert_run_finds_its_adapter(&shell);
    // Before any other package is at hand.
    run_examples(&shell, "docs/python.md");

    shell.run(
        r#"site='import sysconfig; print(sysconfig.get_path("purelib"))'
           tools=$("$CHECKOUT/build/venv/bin/python" -c "$site")
           echo "import site; site.addsitedir('$tools')" >"$(venv/bin/python -c "$site")/tools.pth""#,
    );
    for (name, _) in pages() {
        if name.starts_with("docs/python-") {
            run_examples(&shell, &name);
        }
    }
    assert_tests_pass(&shell);
}

/// pip does the same with a git address, once it has cloned it.
#[test]
fn pip_installs_from_the_source_or_says_what_it_lacks() {
    let shell = Shell::with_consumer();
    let python = r#""$CHECKOUT/build/venv/bin/python""#;
    if shell.lacks(&format!("{python} -c 'import setuptools, pip'")) {
        return;
    }
    let install = format!(
        r#"PYTHONDONTWRITEBYTECODE=1 {python} -m pip install --no-index --no-build-isolation \
               --target site "$CHECKOUT""#
    );
    let refusal = shell.fail(&format!("PATH=/nowhere {install}"), 1);
    assert!(refusal.contains("from source needs cargo"), "{refusal}");
    {
        let _lock = lock_cache();
        shell.run(&install);
    }
    shell.run(&format!(
        r#"test -d site/scopestats-{VERSION}.dist-info
           export PKG_CONFIG_PATH=$(PYTHONPATH=site {python} -m scopestats --lib-dir)/pkgconfig
           cc main.c work.c $(pkg-config --cflags --libs scopestats)"#
    ));
    shell.assert_profiles("./a.out");
}

fn assert_holds_all_that_is_installed(shell: &Shell) {
    shell.make(r#"install PREFIX="$PREFIX""#);
    let missing = in_venv(
        shell,
        r#"inside=$(python -m scopestats --prefix)
           test -e "$inside/py.typed" -a -e "$inside/_core.pyi"
           cd prefix; find . -type f | sort | while read -r it; do cmp -s "$it" "$inside/$it" || echo "$it"; done"#,
    );
    // The one is there under its soname, and the other adds a search path.
    assert_eq!(
        missing,
        format!("./lib/libscopestats.so.{VERSION}\n./lib/pkgconfig/scopestats.pc\n")
    );
    let version = in_venv(shell, "scopestats --version");
    assert_eq!(version, format!("scopestats {VERSION}\n"));
    assert_eq!(in_venv(shell, "python -m scopestats --version"), version);
    let dynamic = shell.run("readelf --dynamic venv/lib/*/*/scopestats/_core.abi3.so");
    assert!(dynamic.contains("runpath: [$ORIGIN/lib]"), "{dynamic}");
    shell.run("rm -r prefix");
}

fn assert_builds_c_programs(shell: &Shell) {
    let ways = blocks_of(&read("docs/python.md"), "sh");
    let ways = ways.iter().find(|it| it.contains("--include-dir")).unwrap();
    shell.run("cat main.c work.c >app.c");
    in_venv(shell, &format!("{ways}\ncmake --build build"));
    for program in ["./app", "./app2", "build/shared", "build/static"] {
        shell.assert_profiles(program);
    }
    assert!(shell.needs_shared_library("app"));
}

/// The adapter and the module must also share the library, or the block would have no scope.
fn assert_run_finds_its_adapter(shell: &Shell) {
    shell.write(
        "holds.py",
        "import scopestats\nwith scopestats.scope('load'):\n    bytearray(50_000_000)\n",
    );
    let holder = in_venv(
        shell,
        r#"scopestats run --malloc --scope-stats-out heap -- python holds.py >/dev/null
           python -c 'import scopestats as s; print(s.load("heap").summary().pool("malloc").holders[0].site)'"#,
    );
    assert_eq!(holder, "holds.py:2\n");
    let environment = in_venv(shell, "env -i venv/bin/scopestats run -- /usr/bin/env");
    assert!(!environment.contains("LC_CTYPE"), "{environment}");
}

fn is_test(block: &str) -> bool {
    block.contains("def test_")
}

/// A page's blocks are one program.
fn run_examples(shell: &Shell, page: &str) {
    let mut blocks = blocks_of(&read(page), "python");
    blocks.retain(|it| !is_test(it));
    assert!(!blocks.is_empty(), "{page}");
    shell.write("example.py", &blocks.concat());
    in_venv(shell, "python -W error::RuntimeWarning example.py");
}

fn assert_tests_pass(shell: &Shell) {
    let mut blocks = blocks_of(&read("docs/python.md"), "python");
    blocks.retain(|it| is_test(it));
    shell.write("test_manual.py", &blocks.concat());
    in_venv(shell, "python -m pytest test_manual.py");

    let printed = in_venv(
        shell,
        r#"python -m pytest -q -rs -p no:cacheprovider --basetemp tmp -c "$CHECKOUT/python/pyproject.toml" \
               "$CHECKOUT/python/tests" "$CHECKOUT/tests/release/test_python.py""#,
    );
    for skipped in printed.lines().filter(|it| it.starts_with("SKIPPED")) {
        skip::unless(false, skipped);
    }
}
