//! Every command and flag. `make snapshots` refreshes the snapshot; each release's copy never changes.

use std::collections::BTreeSet;
use std::{env, fs};

use crate::programs::RELEASES;
use crate::support::{Folder, in_checkout, piped};

fn all_help() -> String {
    let mut all = piped("--help", "").text();
    let listed = all.split_once("Commands:\n").unwrap().1.lines();
    let commands = listed.map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = commands
        .filter(|&it| it != "help")
        .map(str::to_owned)
        .collect();
    assert!(commands.iter().any(|it| it == "summary"));
    for command in commands {
        let help = piped(&format!("{command} --help"), "").text();
        all += &format!("\n==== {command}\n{help}");
    }
    all
}

/// Each command, and each of its flags after its name.
fn commands_and_flags(help: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for section in help.split("\n==== ").skip(1) {
        let (command, text) = section.split_once('\n').unwrap();
        let flags = text.lines().flat_map(|line| {
            let words = line.split([' ', ',', '[']).filter(|it| !it.is_empty());
            words.take_while(|it| it.len() > 1 && it.starts_with('-'))
        });
        found.extend(flags.map(|flag| format!("{command} {flag}")));
        found.insert(command.to_owned());
    }
    found
}

#[test]
fn every_released_command_and_flag_remains() {
    let now = commands_and_flags(&all_help());
    for release in RELEASES {
        let kept = in_checkout(&format!("tests/release/{release}/help.txt.gz"));
        let then = commands_and_flags(&Folder::with(&[]).shell(&format!("zcat {kept:?}")).text());
        assert!(then.contains("export -o") && then.contains("export --output"));
        assert_eq!(then.difference(&now).next(), None, "of {release}");
    }
}

#[test]
fn the_help_is_as_its_snapshot_has_it() {
    let all = all_help();
    let path = in_checkout("tests/release/help.txt");
    if env::var_os("SCOPESTATS_WRITE_SNAPSHOTS").is_some() {
        fs::write(&path, &all).unwrap();
    }
    let kept = fs::read_to_string(path).unwrap();
    let difference = kept.lines().zip(all.lines()).find(|(old, new)| old != new);
    assert!(
        kept == all,
        "run `make snapshots`; the first change is {difference:?}"
    );
}
