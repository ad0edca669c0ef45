//! The C interface against its baseline, which is never rewritten except to add to it.

use crate::support::{Folder, Outcome, assert_has, in_checkout, shared_library};

/// Compares the interface with the baseline, after `edit`, a script of sed's, changed the header.
fn compare(edit: &str) -> Option<Outcome> {
    let folder = Folder::with(&[]);
    let library = shared_library();
    let [include, here] = ["include", "tests/release"].map(in_checkout);
    folder.has("abidiff --version").then(|| {
        folder.shell(&format!(
            "cp -r {include:?} . && sed -i '{edit}' include/scopestats_abi.h
             {here:?}/abi.sh include {library:?} >now.abi
             abidiff --no-added-syms --suppressions {here:?}/growth.abignore {here:?}/baseline.abi now.abi"
        ))
    })
}

#[test]
fn the_interface_keeps_all_of_its_baseline() {
    if let Some(outcome) = compare("") {
        assert_eq!(
            outcome.code,
            Some(0),
            "{}{}",
            outcome.stdout,
            outcome.stderr
        );
    }
}

#[test]
fn the_check_allows_growth_and_catches_breaks() {
    let Some(grown) = compare("s/^} scopestats_stats;/uint64_t more; &/") else {
        return;
    };
    grown.text();
    for (edit, named) in [
        (
            "s/uint64_t waited_ns;/uint64_t more; &/",
            "scopestats_stats",
        ),
        (
            "s/uint32_t ring, uint64_t capacity/uint32_t ring, uint32_t capacity/",
            "scopestats_set_capacity",
        ),
        (
            "s/SCOPESTATS_LEVEL 2/SCOPESTATS_LEVEL 3/",
            "SCOPESTATS_LEVEL",
        ),
        ("s/cache.5./cache[6]/", "scopestats_site"),
    ] {
        let broken = compare(edit).unwrap();
        assert_ne!(broken.code, Some(0), "{edit}");
        assert_has(&broken.stdout, named);
    }
}
