//! The committed header is what cbindgen makes of the source. `make snapshots` refreshes it.

use std::{env, fs};

#[test]
fn the_generated_header_is_current() {
    let mut generated = Vec::new();
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file("cbindgen.toml").unwrap())
        .with_src("crates/model/src/error.rs")
        .with_src("crates/recorder/src/abi.rs")
        .with_src("src/ffi/mod.rs")
        .generate()
        .unwrap()
        .write(&mut generated);
    // In C the host sees a plain variable that the library changes, so it must not be const.
    let generated = String::from_utf8(generated)
        .unwrap()
        .replace("extern const ", "extern ");

    let path = "include/scopestats_abi.h";
    if env::var_os("SCOPESTATS_WRITE_SNAPSHOTS").is_some() {
        fs::write(path, &generated).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == generated,
        "{path} is stale; run `make snapshots`"
    );
}
