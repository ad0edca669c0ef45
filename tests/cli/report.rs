//! `scopestats report` as a command. `tests/viewer/` judges the page itself.

use std::fs;

use crate::support::{Folder, TRACE, assert_has, piped};

#[test]
fn it_prints_the_path_of_one_file_that_depends_on_the_trace_alone() {
    let folder = Folder::with(&[("run", TRACE)]);
    assert_eq!(folder.scopestats("report run").text(), "report.html\n");
    let page = fs::read_to_string(folder.path("report.html")).unwrap();
    assert!(page == folder.scopestats("report run -o -").text());
    assert_has(&page, "default-src 'none'");
    assert_eq!(page.matches("</script").count(), 3);
    assert!(!page.contains("node:conv"), "names are in the data alone");
}

#[test]
fn a_failure_leaves_an_earlier_report_whole() {
    let folder = Folder::with(&[("run", TRACE), ("bad", "hello"), ("report.html", "earlier")]);
    (folder.shell("trap '' XFSZ; ulimit -f 8; scopestats report run"))
        .fails(1, "cannot write report.html: File too large");
    folder.scopestats("report bad").fails(1, "bad");
    (folder.scopestats("report run -o run")).fails(1, "it is an input");
    let read = |name| fs::read_to_string(folder.path(name)).unwrap();
    assert_eq!([read("report.html"), read("run")], ["earlier", TRACE]);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3);
}

#[test]
fn a_range_must_be_in_the_traces_own_terms() {
    let untimed = r#"{"site":"a.c:1","phase":"task","task_id":1,"ring":0}"#;
    piped("report - -o - --from 2s --to 1s", TRACE).fails(2, "--from is later than --to");
    piped("report - -o - --from 2 --to 3s", TRACE).fails(2, "a unit");
    piped("report - -o - --from 2", TRACE).fails(1, "a unit");
    piped("report - -o - --from 2s", untimed).fails(1, "record numbers");
    let no_records = TRACE.lines().next().unwrap();
    let page = piped("report - -o - --from 2", format!("{untimed}\n{no_records}"));
    assert_eq!(page.code, Some(0));
}

#[test]
fn a_page_is_not_saved_as_a_picture() {
    piped("report - -o run.PNG", TRACE).fails(2, "swim-lane");
}
