//! How the libraries and the command are linked.

fn main() {
    println!("cargo::rerun-if-changed=src/hypot.c");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libscopestats.so.0");
    // Threads keep pointers into the library after the host has closed it.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    if std::env::var_os("CARGO_FEATURE_SWEEP").is_some() {
        replace_hypot();
    }
}

/// `src/hypot.c` says why.
fn replace_hypot() {
    let objects = cc::Build::new()
        .file("src/hypot.c")
        .flags(["-fvisibility=hidden", "-fno-builtin"])
        .compile_intermediates();
    for object in objects {
        println!("cargo::rustc-link-arg={}", object.display());
    }
    println!("cargo::rustc-link-arg=-Wl,--wrap=hypot,--wrap=hypotf");
}
