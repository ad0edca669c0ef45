//! Finds the file into which a stripped object's symbols were moved, where gdb would.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::Object;

use crate::{Binary, Elf};

const SYSTEM_FOLDER: &str = "/usr/lib/debug";

pub fn find(path: &Path, elf: &Elf<'_>) -> Option<Binary> {
    by_build_id(elf).or_else(|| by_link(path, elf))
}

fn by_build_id(elf: &Elf<'_>) -> Option<Binary> {
    let (first, rest) = elf.build_id().ok()??.split_first()?;
    let rest = String::from_iter(rest.iter().map(|byte| format!("{byte:02x}")));
    Binary::open(format!("{SYSTEM_FOLDER}/.build-id/{first:02x}/{rest}.debug").as_ref()).ok()
}

fn by_link(path: &Path, elf: &Elf<'_>) -> Option<Binary> {
    let (name, checksum) = elf.gnu_debuglink().ok()??;
    let path = path.canonicalize().ok()?;
    let own = path.parent()?;
    let in_system = Path::new(SYSTEM_FOLDER).join(own.strip_prefix("/").ok()?);
    ([own.into(), own.join(".debug"), in_system].iter())
        .filter_map(|folder| Binary::open(&folder.join(OsStr::from_bytes(name))).ok())
        .find(|file| crc32fast::hash(&file.bytes) == checksum)
}
