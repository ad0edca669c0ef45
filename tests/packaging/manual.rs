//! The manual against the product: its programs build, its commands run and its links lead somewhere.
//! A `console` block is a transcript, whose commands must print what it shows. Recipes and the walk
//! through `capacity` have tests of their own, which check what they print.

use std::fs;
use std::path::Path;

use crate::support::{CHECKOUT, Shell};

pub fn read(name: &str) -> String {
    fs::read_to_string(Path::new(CHECKOUT).join(name)).unwrap()
}

/// Each page's path within the checkout, and its text.
pub fn pages() -> Vec<(String, String)> {
    let docs = fs::read_dir(Path::new(CHECKOUT).join("docs")).unwrap();
    let docs = docs.map(|it| format!("docs/{}", it.unwrap().file_name().display()));
    let names = docs.chain(["README.md", "examples/README.md"].map(str::to_owned));
    let pages = names.filter(|name| name.ends_with(".md"));
    pages.map(|name| (name.clone(), read(&name))).collect()
}

pub fn blocks_of(page: &str, language: &str) -> Vec<String> {
    let blocks = page.split("```").skip(1).step_by(2);
    let bodies = blocks.filter_map(|it| it.strip_prefix(language)?.strip_prefix('\n'));
    bodies.map(str::to_owned).collect()
}

fn blocks(language: &str) -> Vec<String> {
    let of_page = |(_, text): &(String, String)| blocks_of(text, language);
    let blocks: Vec<_> = pages().iter().flat_map(of_page).collect();
    assert!(!blocks.is_empty(), "no {language} in the manual");
    blocks
}

fn help() -> String {
    read("tests/release/help.txt")
}

/// A command from a `console` block, where it follows `$ `, and the lines shown under it.
struct Step {
    command: String,
    shown: Vec<String>,
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for line in blocks_of(page, "console").iter().flat_map(|it| it.lines()) {
        match line.strip_prefix("$ ") {
            Some(command) => steps.push(Step {
                command: command.to_owned(),
                shown: Vec::new(),
            }),
            None => steps.last_mut().unwrap().shown.push(line.to_owned()),
        }
    }
    steps
}

/// A line's words. Times differ from run to run, so each becomes the same word.
fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for word in line.split_whitespace() {
        let is_unit = ["ns", "µs", "ms", "s"].contains(&word.trim_end_matches(','));
        match words.last_mut() {
            Some(number) if is_unit => *number = "TIME",
            _ => words.push(word),
        }
    }
    words
}

/// Whether `actual` is as `shown`, in which each gap stands for any number of items.
fn matches<T>(shown: &[T], actual: &[T], is_gap: fn(&T) -> bool, same: fn(&T, &T) -> bool) -> bool {
    let Some((first, rest)) = shown.split_first() else {
        return actual.is_empty();
    };
    let rest_matches = |skipped: usize| matches(rest, &actual[skipped..], is_gap, same);
    if is_gap(first) {
        (0..=actual.len()).any(rest_matches)
    } else {
        actual.first().is_some_and(|it| same(first, it)) && rest_matches(1)
    }
}

/// A `…` stands for any lines if it is alone on its line, and otherwise for any words.
fn is_as_shown(shown: &[String], printed: &str) -> bool {
    let shown: Vec<_> = shown.iter().map(|line| words(line)).collect();
    let printed: Vec<_> = printed.lines().map(words).collect();
    let same_line = |shown: &Vec<&str>, printed: &Vec<&str>| {
        matches(shown, printed, |word| *word == "…", |a, b| a == b)
    };
    matches(&shown, &printed, |line| *line == ["…"], same_line)
}

/// Runs a page's `console` blocks in order, and compares what they print with what the page shows.
fn follow(shell: &Shell, name: &str) {
    let steps = steps(&read(name));
    assert!(!steps.is_empty(), "{name} has no commands");
    for Step { command, shown } in steps {
        let output = shell.try_run(&format!(
            r#"export PATH="$PREFIX/bin:$PWD:$PATH" LD_LIBRARY_PATH="$PREFIX/lib"
               set +e; exec 2>&1
               {command}"#
        ));
        let printed = String::from_utf8_lossy(&output.stdout);
        // A command may fail only where the page shows the last thing that it says.
        let may_fail = shown.last().is_some_and(|line| line != "…");
        assert!(
            is_as_shown(&shown, &printed) && (output.status.success() || may_fail),
            "{name}: $ {command}\n{}\n{printed}",
            output.status
        );
    }
}

#[test]
fn a_transcript_may_differ_only_in_its_times_and_gaps() {
    let shown = ["took 2 ms, at …", "…", "size 80K"].map(str::to_owned);
    assert!(is_as_shown(
        &shown,
        "took  1.5 µs, at a b\nx\ny\nsize 80K\n"
    ));
    assert!(!is_as_shown(&shown, "took 2 ms, at a\nsize 81K\n"));
    assert!(!is_as_shown(&shown, "took 2 KiB, at a\nsize 80K\n"));
    assert!(!is_as_shown(&shown, "took 2 ms, at a\nsize 80K\nmore\n"));
}

#[test]
fn the_tutorial_and_the_readme_go_as_they_say() {
    let tutorial = read("docs/tutorial.md");
    for (language, file) in [("c", "server.c"), ("diff", "hooks.patch")] {
        let example = read(&format!("examples/tutorial/{file}"));
        assert_eq!(blocks_of(&tutorial, language), [example]);
    }
    let shell = Shell::with_installed_copy();
    if shell.lacks("git --version") {
        return;
    }
    shell.run(r#"cp "$CHECKOUT"/examples/tutorial/* ."#);
    follow(&shell, "docs/tutorial.md");
    let pool = read("examples/pool.c");
    for line in blocks_of(&read("README.md"), "c")[0].lines() {
        let code = line.split("//").next().unwrap().trim();
        assert!(pool.contains(code), "examples/pool.c lacks {code}");
    }
    shell.run(r#"ln -s "$CHECKOUT/examples" ."#);
    follow(&shell, "README.md");
}

#[test]
fn each_other_transcript_goes_as_it_says() {
    let shell = Shell::with_installed_copy();
    if shell.lacks("pkg-config --exists lua5.4") {
        return;
    }
    shell.run(
        r#"ln -s "$CHECKOUT"/{examples,LICENSE-MIT} .
           cc examples/runtime/*.c -o runtime -pthread $(pkg-config --cflags --libs scopestats)
           cc examples/lua/*.c -o profile_lua $(pkg-config --cflags --libs scopestats lua5.4)"#,
    );
    shell.write("model.toml", &blocks_of(&read("docs/sweeps.md"), "toml")[0]);
    for (name, text) in pages() {
        if !["README.md", "docs/tutorial.md"].contains(&&*name) && !steps(&text).is_empty() {
            follow(&shell, &name);
        }
    }
}

#[test]
fn each_program_builds_and_records() {
    let shell = Shell::with_installed_copy();
    for (language, compiler) in [("c", "cc"), ("cpp", "c++")] {
        let has_hooks = |code: &&String| code.contains("#include <scopestats");
        for code in blocks(language).iter().filter(has_hooks) {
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
    assert!(blocks("cpp").contains(&read("examples/hello.cpp")));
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

/// A command may lack a file, a scope or a process that only stands for the reader's own, and nothing else.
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
        // These have been understood once they run. Another might leave half a file for the next.
        let is_endless = ["serve", "sweep"].iter().any(|it| command.starts_with(it));
        let seconds = if is_endless { 1 } else { 120 };
        let line =
            format!(r#"timeout --signal INT {seconds} "$BUILD/bin/scopestats" {command} >stdout"#);
        let output = shell.try_run(&line);
        let error = String::from_utf8_lossy(&output.stderr);
        let lacks_input = ["No such file", "no record", "its run has ended"]
            .iter()
            .any(|it| error.contains(it));
        let is_understood = matches!(
            (output.status.code(), lacks_input),
            (Some(0 | 124), _) | (Some(1 | 127), true)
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
    for (name, text) in pages() {
        let page = Path::new(CHECKOUT).join(name);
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
                let prose = target.split("```").step_by(2).flat_map(str::lines);
                let mut headings = prose.filter(|line| line.starts_with('#'));
                assert!(headings.any(|it| anchor(it) == wanted), "{page:?}: {link}");
            }
        }
    }
}

#[test]
fn the_readme_links_each_page() {
    let readme = read("README.md");
    for (name, _) in pages().iter().filter(|(name, _)| name != "README.md") {
        assert!(readme.contains(&format!("]({name})")), "{name}");
    }
}
