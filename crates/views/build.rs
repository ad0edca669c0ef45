//! Writes an array of the path and text of each script and style sheet in `viewer/`, for
//! `src/page/sources.rs`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const VIEWER: &str = "../../viewer";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={VIEWER}");
    let (mut folders, mut entries) = (vec![PathBuf::from(VIEWER)], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|it| it == "js" || it == "css") {
                let name = path.strip_prefix(VIEWER).expect("it was found there");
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
