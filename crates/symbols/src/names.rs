//! From a symbol to the name that a scope gets.

use cpp_demangle::{DemangleOptions, Symbol};

/// It has no parameters and no return type, so that a filter can name it. Lines tell overloads apart.
pub fn readable(symbol: &[u8]) -> Option<String> {
    // Compilers add marks such as `.lto_priv.0`, and linkers add versions.
    let symbol = (symbol.split(|byte| b".@".contains(byte))).find(|part| !part.is_empty())?;
    // The demangler would also take the C function `f` for the type `float`.
    let demangled = symbol.starts_with(b"_Z").then(|| {
        let options = DemangleOptions::new().no_params().no_return_type();
        Symbol::new(symbol)
            .ok()?
            .demangle_with_options(&options)
            .ok()
    });
    Some((demangled.flatten()).unwrap_or_else(|| String::from_utf8_lossy(symbol).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_what_the_source_calls_it() {
        for (symbol, name) in [
            ("f", "f"),
            ("step.lto_priv.0", "step"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("_ZN2ns3addEii", "ns::add"),
            ("_ZN2ns3addEii.localalias", "ns::add"),
            ("_ZSt3maxIiERKT_S2_S2_", "std::max<int>"),
            ("_ZN5ShapeD2Ev", "Shape::~Shape"),
            ("_Znot mangled", "_Znot mangled"),
        ] {
            assert_eq!(readable(symbol.as_bytes()).as_deref(), Some(name));
        }
        assert_eq!(readable(b""), None);
    }
}
