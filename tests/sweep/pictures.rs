//! `-o FILE`. Pictures are judged by their pixels, and pages in `tests/viewer/sweep.test.js`.

use std::collections::BTreeSet;
use std::fs;

use tiny_skia::Pixmap;

use crate::histogram::trace;
use crate::support::{Folder, assert_has};

/// `a` rises by one in each frame, from `x + 10 * y`.
pub const RAMP: &str = "dt = 1\ntime = 50\nparameters = { x = 0, y = 0 }\nplaces.a = 'x + 10 * y'
    transitions = [{ outputs = { a = 1 }, rate = 1e9 }]\nmetrics = { '</script>\"' = 'a' }";
const ORANGE: [u8; 3] = [0xe0, 0x7b, 0x12];
const BLUE: [u8; 3] = [0x2f, 0x6f, 0xde];

struct Picture(Pixmap);

impl Picture {
    fn of(arguments: &str, input: &str) -> Self {
        let folder = Folder::with(&[("input", input)]);
        folder.scopestats(&format!("{arguments} -o a.PNG")).text();
        Self(Pixmap::load_png(folder.path("a.PNG")).unwrap())
    }

    /// From the top, at a share of the width.
    fn column(&self, across: f64) -> Vec<[u8; 3]> {
        let x = (across * f64::from(self.0.width())) as u32;
        let pixels = (0..self.0.height()).map(|y| self.0.pixel(x, y).unwrap());
        pixels.map(|it| [it.red(), it.green(), it.blue()]).collect()
    }

    fn lowest(&self, colour: [u8; 3], across: f64) -> Option<usize> {
        self.column(across).iter().rposition(|it| *it == colour)
    }
}

#[test]
fn a_steady_rise_is_a_straight_median_and_one_bar() {
    let picture = Picture::of("sweep input --runs 3", RAMP);
    let [left, middle, right] = [0.1, 0.3, 0.5].map(|it| picture.lowest(ORANGE, it).unwrap());
    assert!(left > right + 200 && (left + right).abs_diff(2 * middle) <= 3);
    let bar = picture.column(0.8).into_iter().filter(|it| *it == BLUE);
    assert!(bar.count() > 400);
}

#[test]
fn a_surface_darkens_where_its_mean_grows() {
    let flags = "--runs 1 --grid 3 --range x=0..100 --range y=0..10 --surface </script>\"";
    let picture = Picture::of(&format!("sweep input {flags}"), RAMP);
    let red = |across, down: f64| picture.column(across)[(down * 1380.0) as usize][0];
    let (least, most) = (red(0.15, 0.85), red(0.8, 0.2));
    for between in [red(0.15, 0.2), red(0.8, 0.85)] {
        assert!(least > between && between > most);
    }
}

#[test]
fn odd_traces_draw_a_median() {
    for durations in [&[0][..], &[1 << 60, (1 << 60) + 3], &[0, u64::MAX - 9]] {
        for scale in ["--linear", "--log"] {
            let command = format!("histogram input --of dur --frames 1 {scale}");
            let picture = Picture::of(&command, &trace(durations));
            assert!(picture.lowest(ORANGE, 0.3).is_some(), "{durations:?}");
        }
    }
}

#[test]
fn chinese_names_differ_with_a_font_for_them_and_without() {
    let no_fonts = "<fontconfig><dir>/nonexistent</dir></fontconfig>";
    let [one, other] = ["等待", "完成"].map(|name| RAMP.replace("</script>\"", name));
    let folder = Folder::with(&[("1", &one), ("2", &other), ("none.conf", no_fonts)]);
    if !folder.has("ls /usr/share/fonts/*/wqy/*") {
        return;
    }
    let commands = ["", "FONTCONFIG_FILE=$PWD/none.conf"].map(|fonts| {
        [1, 2].map(|model| format!("{fonts} scopestats sweep - --runs 1 -o a.png < {model}"))
    });
    let picture = |command: &String| {
        folder.shell(command).text();
        fs::read(folder.path("a.png")).unwrap()
    };
    let pictures: BTreeSet<_> = commands.as_flattened().iter().map(picture).collect();
    assert_eq!(pictures.len(), 4);
}

#[test]
fn a_failed_write_keeps_the_earlier_file_and_the_result() {
    let folder = Folder::with(&[("m.toml", RAMP), ("a.png", "earlier")]);
    let full = folder.shell("trap '' XFSZ; ulimit -f 1; scopestats sweep m.toml --runs 1 -o a.png");
    assert_has(&full.stdout, "1 run. Back end: cpu");
    full.fails(1, "cannot write a.png");
    assert_eq!(fs::read(folder.path("a.png")).unwrap(), b"earlier");
    (folder.scopestats("sweep m.toml -o a.svg")).fails(2, "ends in .html, .png or .json");
}

#[test]
fn one_sweep_writes_several_files() {
    let folder = Folder::with(&[("m.toml", RAMP)]);
    let printed = folder.scopestats("sweep m.toml --runs 2 --json -o a.html -o a.json");
    let [page, json] = ["a.html", "a.json"].map(|it| fs::read_to_string(folder.path(it)).unwrap());
    assert_eq!(json, printed.text());
    assert!(page.starts_with("<!DOCTYPE html>") && !page.contains("</script>\""));
}
