//! Every command and flag. `make snapshots` refreshes the snapshot, whose diff may only add to them.

use std::{env, fs};

use crate::support::{in_checkout, piped};

#[test]
fn the_help_is_as_its_snapshot_has_it() {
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
