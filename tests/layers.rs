//! Imports run one way: a module uses only those before it here.

use std::fs;
use std::path::Path;

const LAYERS: &str = "abi error os config ring record trace analysis collect sweep timeline report \
                      export snapshot session ffi cli lib main";

fn check(path: &Path, own: usize) {
    if path.is_dir() {
        return (fs::read_dir(path).unwrap()).for_each(|it| check(&it.unwrap().path(), own));
    }
    let text = fs::read_to_string(path).unwrap();
    for rest in text.split("crate::").skip(1) {
        let list = rest
            .strip_prefix('{')
            .map(|it| it.split('}').next().unwrap());
        let names = list
            .unwrap_or(rest)
            .split(',')
            .take(list.map_or(1, |_| usize::MAX));
        for name in names.filter_map(|it| it.trim().split(|it: char| !it.is_alphabetic()).next()) {
            assert!(
                layer(name).is_none_or(|it| it <= own),
                "{path:?} uses {name}"
            );
        }
    }
}

fn layer(name: &str) -> Option<usize> {
    LAYERS.split_whitespace().position(|it| it == name)
}

#[test]
fn no_module_uses_a_later_one() {
    for entry in fs::read_dir("src").unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        check(
            &path,
            layer(name).unwrap_or_else(|| panic!("{name} has no layer")),
        );
    }
}
