//! Runs the code in docs/recipes.md on the fixture, and expects the output that the page shows.

use crate::support::*;

/// Keeps Spark's driver off the network.
const ON_LOOPBACK: &str = "SPARK_LOCAL_IP=127.0.0.1 PYSPARK_SUBMIT_ARGS='--master local[2] --conf spark.ui.enabled=false pyspark-shell'";

fn check(heading: &str, probe: &str) {
    let page = include_str!("../../docs/recipes.md");
    let section = page
        .split("\n## ")
        .find(|section| section.starts_with(heading))
        .unwrap();
    let folder = Folder::with(&[("scope_stats/scope_stats.jsonl", TRACE)]);
    if !folder.has(probe) {
        return;
    }
    let (mut printed, mut checked) = (String::new(), 0);
    for block in section.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) => printed = folder.shell(script).text(),
            ("python", code) => {
                printed = folder
                    .shell(&format!("{ON_LOOPBACK} python - <<'END'\n{code}END"))
                    .text()
            }
            (_, shown) => {
                assert_eq!(
                    printed.lines().map(str::trim_end).collect::<Vec<_>>(),
                    shown.lines().collect::<Vec<_>>()
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 0);
}

#[test]
fn jq() {
    check("jq", "jq --version");
}

#[test]
fn pandas() {
    check("pandas", "python -c 'import pandas, pyarrow'");
}

#[test]
fn duckdb() {
    check("DuckDB", "python -c 'import duckdb'");
}

#[test]
#[ignore = "needs Java and pyspark; docs/recipes.md says how to run it"]
fn spark() {
    check("Spark", "java -version; python -c 'import pyspark'");
}
