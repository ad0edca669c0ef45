use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/os/shim.c");
    cc::Build::new()
        .file("src/os/shim.c")
        .flag("-fvisibility=hidden")
        .compile("scopestats_shim");

    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libscopestats.so.0");
        // Threads keep pointers into the library after the host has closed it.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }

    if env::var_os("CARGO_FEATURE_SWEEP").is_some() {
        replace_hypot();
    }
    if env::var_os("CARGO_FEATURE_CLI").is_some() {
        list_viewer_files()?;
    }
    Ok(())
}

/// `src/os/hypot.c` says why.
fn replace_hypot() {
    println!("cargo::rerun-if-changed=src/os/hypot.c");
    cc::Build::new()
        .file("src/os/hypot.c")
        .flags(["-fvisibility=hidden", "-fno-builtin"])
        .compile("scopestats_hypot");
    // GNU ld has passed this archive by the time it meets a caller, unless it is told to look.
    println!("cargo::rustc-link-arg=-Wl,--wrap=hypot,--wrap=hypotf,--undefined=__wrap_hypot");
}

/// Writes an array of each file's path and text, for `src/report/page/sources.rs`.
fn list_viewer_files() -> io::Result<()> {
    println!("cargo::rerun-if-changed=viewer");
    let (mut folders, mut entries) = (vec![PathBuf::from("viewer")], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|it| it == "js" || it == "css") {
                let name: PathBuf = path.iter().skip(1).collect();
                entries.push(format!("({name:?}, {:?})", fs::read_to_string(&path)?));
            }
        }
    }
    entries.sort();
    let out = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(
        Path::new(&out).join("viewer_files.rs"),
        format!("[{}]", entries.join(",\n")),
    )
}
