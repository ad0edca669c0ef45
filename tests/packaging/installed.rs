//! `make install`, and each way of linking against what it leaves.

use crate::support::{Shell, VERSION};

#[test]
fn the_tree_is_whole_and_readable_by_all() {
    let shell = Shell::new();
    shell.make("all");
    shell.run(r#"umask 077; make -C "$CHECKOUT" install; make -C "$CHECKOUT" install"#);
    shell.run(r#"diff -r "$CHECKOUT/include" prefix/include"#);
    assert_eq!(shell.run("find prefix -mindepth 1 ! -perm -444"), "");

    let links = shell.run("cd prefix/lib; readlink libscopestats.so libscopestats.so.0");
    let expected = format!("libscopestats.so.0\nlibscopestats.so.{VERSION}\n");
    assert_eq!(links, expected);
    let dynamic = shell.run("readelf --dynamic prefix/lib/libscopestats.so");
    assert!(
        dynamic.contains("soname: [libscopestats.so.0]"),
        "{dynamic}"
    );
    let version = shell.run("prefix/bin/scopestats --version");
    assert_eq!(version, format!("scopestats {VERSION}\n"));
}

#[test]
fn both_libraries_show_only_what_the_header_declares() {
    let shell = Shell::with_installed_copy();
    let defined = |arguments: &str| {
        shell.run(&format!(
            "nm --defined-only {arguments} | awk 'NF == 3 {{ print $3 }}' | sort"
        ))
    };
    let shared = defined("--dynamic prefix/lib/libscopestats.so");
    assert_eq!(defined("--extern-only prefix/lib/libscopestats.a"), shared);

    let header = shell.run("cc -E -P prefix/include/scopestats_abi.h");
    let words: Vec<_> = (header.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
    assert!(shared.lines().any(|name| name == "scopestats_begin"));
    for name in shared.lines() {
        let is_public = name.starts_with("scopestats_") && words.contains(&name);
        assert!(is_public, "{name} is exported");
    }
}

/// docs/install.md promises it.
#[test]
fn nothing_needs_a_glibc_after_2_34() {
    let shell = Shell::with_installed_copy();
    for file in ["prefix/lib/libscopestats.so", "prefix/bin/scopestats"] {
        let imports = shell.run(&format!("nm --dynamic --undefined-only {file}"));
        let minor = |line: &str| -> Option<u32> {
            let (_, version) = line.split_once("@GLIBC_2.")?;
            version.split('.').next()?.parse().ok()
        };
        let newest = imports.lines().max_by_key(|line| minor(line)).unwrap();
        assert!(minor(newest).unwrap() <= 34, "{file} needs {newest}");
    }
}

#[test]
fn pkg_config_links_shared_and_static() {
    let shell = Shell::with_installed_copy();
    if shell.lacks("pkg-config --version") {
        return;
    }
    let version = shell.run("pkg-config --modversion scopestats");
    assert_eq!(version.trim(), VERSION);

    shell.run(
        "cc main.c work.c -o shared $(pkg-config --cflags --libs scopestats) \
            -Wl,-rpath,$(pkg-config --variable=libdir scopestats)
         cc main.c work.c -o archive $(pkg-config --cflags scopestats) \
            $(pkg-config --variable=libdir scopestats)/libscopestats.a -lpthread -ldl -lm -lrt -lutil
         cc -static main.c work.c -o static $(pkg-config --static --cflags --libs scopestats)",
    );
    for program in ["./shared", "./archive", "./static"] {
        assert_eq!(shell.needs_shared_library(program), program == "./shared");
        shell.assert_profiles(program);
    }
}

pub fn assert_cmake_consumer_works(shell: &Shell) {
    for program in ["out/shared", "out/static"] {
        assert_eq!(shell.needs_shared_library(program), program == "out/shared");
        shell.assert_profiles(program);
    }
}

#[test]
fn cmake_finds_the_package_and_checks_its_version() {
    let shell = Shell::with_installed_copy();
    if shell.lacks("cmake --version") {
        return;
    }
    let configure = r#"cmake -B out -DCMAKE_PREFIX_PATH="$PREFIX""#;
    shell.run(&format!("{configure} -DWANTED=0.1 && cmake --build out"));
    assert_cmake_consumer_works(&shell);

    for wanted in ["999", "0.0.1...0.0.2"] {
        let error = shell.fail(&format!("{configure} -DWANTED={wanted}"), 1);
        assert!(error.contains(&format!("version: {VERSION}")), "{error}");
    }
}

#[test]
fn the_package_is_found_through_a_link_to_its_lib_folder() {
    let shell = Shell::with_installed_copy();
    if shell.lacks("cmake --version") || shell.lacks("pkg-config --version") {
        return;
    }
    // As /lib leads to usr/lib.
    shell.run("mkdir root; mv prefix root/usr; ln -s usr/lib root/lib");
    shell.run(r#"cmake -B out -DCMAKE_PREFIX_PATH="$PWD/root" && cmake --build out"#);
    assert_cmake_consumer_works(&shell);
    shell.run(
        r#"export PKG_CONFIG_PATH=$PWD/root/lib/pkgconfig
           cc main.c work.c -o shared $(pkg-config --cflags --libs scopestats) \
              -Wl,-rpath,$(pkg-config --variable=libdir scopestats)"#,
    );
    shell.assert_profiles("./shared");

    // Here the link leads away from the headers.
    shell.run("rm -r out; mkdir disk; mv root/usr/lib disk; ln -s ../../disk/lib root/usr/lib");
    shell.run(r#"cmake -B out -DCMAKE_PREFIX_PATH="$PWD/root/usr" && cmake --build out"#);
    assert_cmake_consumer_works(&shell);
}

#[test]
fn the_static_library_links_beside_another_rust_library() {
    let shell = Shell::with_installed_copy();
    shell.run("rustc --edition 2024 --crate-type staticlib neighbour.rs");
    for libraries in [
        "prefix/lib/libscopestats.a libneighbour.a",
        "libneighbour.a prefix/lib/libscopestats.a -Wl,--gc-sections",
    ] {
        shell.run(&format!(
            "cc beside_rust.c work.c -Iprefix/include {libraries} -lpthread -ldl -lm -o both"
        ));
        shell.assert_profiles("./both");
    }
}

#[test]
fn the_static_library_links_into_a_plugin() {
    let shell = Shell::with_installed_copy();
    shell.run(
        "cc -shared -fPIC work.c -Iprefix/include prefix/lib/libscopestats.a -lpthread -ldl -lm \
            -Wl,-z,defs,-z,text -o plugin.so
         cc load_plugin.c -ldl -o host",
    );
    let stack = shell.run("readelf --wide --program-headers plugin.so | grep GNU_STACK");
    assert!(!stack.contains("RWE"), "the stack is executable: {stack}");
    shell.assert_profiles("./host");
}

#[test]
fn without_apt_the_set_up_names_what_is_missing() {
    let shell = Shell::new();
    shell.run("mkdir bin; ln -s $(type -P bash dirname cargo cc as objcopy) bin");
    let error = shell.fail(r#"PATH="$PWD/bin" "$CHECKOUT/tools/setup.sh" demo"#, 1);
    assert!(error.contains("pkg-config liblua5.4-dev"), "{error}");
}

/// Every host maps the library, so it must not grow unnoticed.
#[test]
fn the_libraries_stay_small() {
    let shell = Shell::with_installed_copy();
    shell.run(
        "strip prefix/lib/libscopestats.so -o shared
         cc main.c work.c -Iprefix/include prefix/lib/libscopestats.a -lpthread -ldl -lm \
            -s -Wl,--gc-sections -o static",
    );
    for (file, limit) in [("shared", 10_600_000), ("static", 2_450_000)] {
        let bytes = shell.path(file).metadata().unwrap().len();
        assert!(bytes <= limit, "{file} has {bytes} bytes");
    }
}
