//! Reads the file of a program or a shared object. Only the command uses it.

mod debug_file;
mod lines;
mod names;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::read::elf::{NativeElfFile, ProgramHeader};
use object::{Object, ObjectSymbol, SymbolKind, elf};

type Elf<'a> = NativeElfFile<'a>;

pub struct Function {
    /// As the file has it, which is before the loader adds the object's base.
    pub address: u64,
    pub name: String,
    /// The source file and the line at which its code starts.
    pub source: Option<(String, u32)>,
}

/// A 64-bit ELF file.
pub struct Binary {
    path: PathBuf,
    bytes: Mmap,
}

impl Binary {
    /// Fails with `InvalidData` for any other kind of file.
    pub fn open(path: &Path) -> io::Result<Self> {
        // SAFETY: a file that is cut while it is mapped also kills the program that is running it.
        let bytes = unsafe { Mmap::map(&File::open(path)?) }?;
        Elf::parse(&bytes[..]).map_err(|why| io::Error::new(io::ErrorKind::InvalidData, why))?;
        Ok(Self {
            path: path.into(),
            bytes,
        })
    }

    fn elf(&self) -> Elf<'_> {
        Elf::parse(&self.bytes[..]).expect("it was parsed when it was opened")
    }

    /// Whether it is started without the loader, which is what preloads libraries.
    pub fn is_static(&self) -> bool {
        let elf = self.elf();
        let mut segments = elf.elf_program_headers().iter();
        !segments.any(|segment| segment.p_type(elf.endian()) == elf::PT_INTERP)
    }

    pub fn imports(&self, name: &str) -> bool {
        (self.elf().dynamic_symbols()).any(|it| it.is_undefined() && it.name() == Ok(name))
    }

    /// False for a stripped file, unless it exports the name.
    pub fn defines(&self, name: &str) -> bool {
        let elf = self.elf();
        let mut symbols = elf.symbols().chain(elf.dynamic_symbols());
        symbols.any(|it| it.is_definition() && it.name() == Ok(name))
    }

    /// Whether it has code that was built with `-finstrument-functions`.
    pub fn is_instrumented(&self) -> bool {
        self.imports("__cyg_profile_func_enter")
    }

    /// By rising address, with one name for each.
    pub fn functions(&self) -> Vec<Function> {
        let own = self.elf();
        // Others are asked for the odd inline function, which is not worth reading libc's lines for.
        let separate = (self.is_instrumented() && !own.has_debug_symbols())
            .then(|| debug_file::find(&self.path, &own))
            .flatten();
        let separate = separate.as_ref().map(Self::elf);
        let mut symbols = Vec::from_iter(own.symbols().chain(own.dynamic_symbols()));
        if let Some(separate) = &separate {
            symbols.extend(separate.symbols());
        }
        // An import has an address if the program compares it as a pointer.
        symbols.retain(|it| it.kind() == SymbolKind::Text && it.address() != 0);
        symbols.sort_by_key(|it| (it.address(), it.is_local()));
        symbols.dedup_by_key(|it| it.address());
        let mut functions = Vec::new();
        for symbol in symbols {
            let name = symbol.name_bytes().ok().and_then(names::readable);
            functions.extend(name.map(|name| Function {
                address: symbol.address(),
                name,
                source: None,
            }));
        }
        lines::add(separate.as_ref().unwrap_or(&own), &mut functions);
        functions
    }
}
