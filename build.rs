use std::env;

fn main() {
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
}
