//! The command as a citizen of the terminal.

use std::process::Command;

use crate::support::*;

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::with(&[("run", TRACE)]);
    for arguments in [
        "summary run",
        "summary run --json",
        "diff run run",
        "completions zsh",
        "export run --format parquet -o -",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(PROGRAM);
        let output = command
            .args(arguments.split(' '))
            .current_dir(folder.path(""))
            .stdout(writer)
            .output()
            .unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{arguments}: {output:?}"
        );
    }
}

#[test]
fn a_full_disk_is_an_error() {
    Folder::with(&[("run", TRACE)])
        .shell("scopestats summary run >/dev/full")
        .fails(1, "No space left");
}

#[test]
fn colour_is_for_terminals_only() {
    let folder = Folder::with(&[("run", TRACE)]);
    assert!(!folder.scopestats("summary run").text().contains('\x1b'));
    if folder.has("command -v script") {
        let on_terminal = |variables| {
            folder
                .shell(&format!(
                    "{variables} TERM=xterm script -qec 'scopestats summary run' log"
                ))
                .text()
        };
        assert_has(&on_terminal("NO_COLOR="), "\x1b[32mhealthy");
        assert!(!on_terminal("NO_COLOR=1").contains('\x1b'));
    }
}

#[test]
fn control_characters_in_names_are_shown_as_escapes() {
    let trace = TRACE
        .replace("step", "a\\u001b[2J\\nb")
        .replace("\"app\"", "\"\\u0007\"");
    let text = piped("summary - --view tree", &trace).text();
    assert_has(&text, "a\\u{1b}[2J\\nb");
    assert!(!text.contains(['\x1b', '\x07']));
    assert_eq!(summary(trace)["scopes"][0]["name"], "a\x1b[2J\nb");
}

#[test]
fn help_has_examples_and_bad_usage_exits_with_2() {
    for command in ["summary", "diff", "export", "completions"] {
        assert_has(&piped(&format!("{command} --help"), "").text(), "Examples:");
        piped(command, "").fails(2, "Usage:");
    }
    piped("summary - --view threads", TRACE).fails(2, "no view is called \"threads\"");
}

#[test]
fn bash_completes_options() {
    let script =
        "source <(scopestats completions bash); COMP_WORDS=(scopestats diff --fail); COMP_CWORD=2
                  _scopestats scopestats --fail diff; echo $COMPREPLY";
    assert_eq!(Folder::with(&[]).shell(script).text(), "--fail-above\n");
}
