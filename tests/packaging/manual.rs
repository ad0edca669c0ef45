//! The manual against the product: its programs build, its commands run and its links lead somewhere.
//! Recipes and the walk through `capacity` have tests of their own, which check what they print.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{CHECKOUT, Shell};

/// Each page's path and text.
fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(CHECKOUT);
    let docs = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|it| it.unwrap().path());
    let paths = docs.chain(["README.md", "examples/README.md"].map(|it| root.join(it)));
    let pages = paths.filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn blocks(language: &str) -> Vec<String> {
    let of_page = |(_, text): &(PathBuf, String)| -> Vec<String> {
        let blocks = text.split("```").skip(1).step_by(2);
        let bodies = blocks.filter_map(|it| it.strip_prefix(language)?.strip_prefix('\n'));
        bodies.map(str::to_owned).collect()
    };
    let blocks: Vec<_> = pages().iter().flat_map(of_page).collect();
    assert!(!blocks.is_empty(), "no {language} in the manual");
    blocks
}

fn help() -> String {
    fs::read_to_string(Path::new(CHECKOUT).join("tests/release/help.txt")).unwrap()
}

#[test]
fn each_program_builds_and_records() {
    let shell = Shell::with_installed_copy();
    for (language, compiler) in [("c", "cc"), ("cpp", "c++")] {
        for code in blocks(language).iter().filter(|it| it.contains("#include")) {
            shell.write(&format!("page.{language}"), code);
            shell.run(&format!(
                "{compiler} -Wall -Werror -Iprefix/include -c page.{language}"
            ));
            if code.contains("int main(") {
                shell.run(&format!(
                    "{compiler} page.o -Lprefix/lib -lscopestats
                     LD_LIBRARY_PATH=prefix/lib ./a.out --enable-scope-stats"
                ));
                let header = shell.trace().header;
                assert!(header["complete"] == true && header["total"] != 0, "{code}");
            }
        }
    }
    assert!(blocks("cpp").contains(&shell.run(r#"cat "$CHECKOUT/examples/hello.cpp""#)));
}

#[test]
fn each_way_to_link_and_each_model_works() {
    let shell = Shell::with_installed_copy();
    shell.run("cat main.c work.c >app.c");
    let links = blocks("sh")
        .into_iter()
        .find(|it| it.contains("cc -static app.c"));
    shell.run(&links.unwrap());
    for model in blocks("toml") {
        shell.write("model.toml", &model);
        shell.run("prefix/bin/scopestats sweep model.toml --runs 10");
    }
}

/// A command may lack a file or a scope that only stands for the reader's own, and nothing else.
#[test]
fn each_command_in_the_manual_and_the_help_is_understood() {
    let shell = Shell::with_example("runtime");
    shell.make(r#""$BUILD/bin/scopestats""#);
    shell.run(r#"./runtime --passes 1 --scope-stats-task; ln -s "$CHECKOUT"/examples{,/sweep/cafe.toml} ."#);
    let indented = |text: &str, by: &str| -> Vec<String> {
        let lines = text.lines().filter(|line| line.starts_with(by));
        lines.map(str::to_owned).collect()
    };
    let mut lines = indented(&help(), "  ");
    lines.extend(pages().iter().flat_map(|(_, text)| indented(text, "    ")));
    lines.extend(
        blocks("sh")
            .iter()
            .flat_map(|it| it.lines().map(str::to_owned)),
    );

    let mut commands: Vec<_> = (lines.iter().flat_map(|line| line.split("&&")))
        .filter_map(|part| part.trim().strip_prefix("scopestats "))
        .map(|rest| {
            rest.split("  ")
                .next()
                .unwrap()
                .split(['|', '>', '#'])
                .next()
                .unwrap()
        })
        .filter(|command| !command.contains('$'))
        .collect();
    commands.sort_unstable();
    commands.dedup();
    assert!(commands.len() > 30, "{commands:?}");
    for command in commands {
        // A long sweep has been understood once it runs.
        let line = format!(r#"timeout --signal INT 3 "$BUILD/bin/scopestats" {command} >stdout"#);
        let output = shell.try_run(&line);
        let error = String::from_utf8_lossy(&output.stderr);
        let lacks_input = ["No such file", "no record"]
            .iter()
            .any(|it| error.contains(it));
        let is_understood = matches!(
            (output.status.code(), lacks_input),
            (Some(0 | 124), _) | (Some(1), true)
        );
        assert!(is_understood, "scopestats {command}\n{error}");
    }
}

#[test]
fn each_flag_is_in_the_manual() {
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    let help = help();
    let words = help.split(|it: char| !it.is_ascii_lowercase() && it != '-');
    for name in words.filter_map(|word| word.strip_prefix("--")) {
        let is_given = [format!("--{name}"), format!("`{name}`")]
            .iter()
            .any(|it| manual.contains(it));
        assert!(
            is_given || ["output", "version"].contains(&name),
            "--{name}"
        );
    }
}

#[test]
fn each_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let words = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    for (page, text) in pages() {
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.parent().unwrap().join(file)
            };
            assert!(target.exists(), "{page:?}: {link}");
            if !wanted.is_empty() {
                let target = fs::read_to_string(target).unwrap();
                let mut headings = target.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|it| anchor(it) == wanted), "{page:?}: {link}");
            }
        }
    }
}
