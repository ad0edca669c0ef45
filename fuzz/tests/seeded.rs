//! A short run of each target, with random edits and no coverage to guide them.

use std::{fs, panic};

use fastrand::Rng;
use scopestats_fuzz::Target;

/// Texts that parsers are known to trip on.
const TOKENS: &str = r#"0 -1 1.5 1e999 4294967296 18446744073709551615 18446744073709551616 nan null
    true "" " \ \u0000 \ud800 é { } [ ] ( ) , : = * 00"#;

fn edit(input: &mut Vec<u8>, random: &mut Rng) {
    let at = random.usize(..=input.len());
    let end = input.len().min(at + random.usize(..40));
    match random.u8(..6) {
        0 if at < end => input[at] ^= 1 << random.u8(..8),
        1 => input[at..end].fill_with(|| random.u8(..)),
        2 => drop(input.drain(at..end)),
        3 => {
            let (copy, to) = (input[at..end].to_vec(), random.usize(..=input.len()));
            input.splice(to..to, copy);
        }
        // Replacing a whole number often leaves the syntax good, which reaches the later checks.
        _ => {
            let is_digit = |byte: &&u8| byte.is_ascii_digit();
            let start = at + input[at..].iter().take_while(|it| !is_digit(it)).count();
            let end = start + input[start..].iter().take_while(is_digit).count();
            let token = random.choice(Vec::from_iter(TOKENS.split_whitespace()));
            input.splice(start..end, token.unwrap().bytes());
        }
    }
}

fn run(name: &str, rounds: usize) {
    let target = Target::named(name);
    let (seeds, mut random) = ((target.seeds)(), Rng::with_seed(1));
    assert!(seeds.iter().all(|seed| (target.check)(seed)));
    let mut accepted = 0;
    for _ in 0..rounds {
        let mut input = random.choice(&seeds).unwrap().clone();
        for _ in 0..random.u8(1..5) {
            edit(&mut input, &mut random);
        }
        let Ok(is_accepted) = panic::catch_unwind(|| (target.check)(&input)) else {
            let path = format!("{}/failed-{name}", env!("CARGO_TARGET_TMPDIR"));
            fs::write(&path, input).unwrap();
            panic!("to repeat this, run: tools/fuzz.sh {name} {path}");
        };
        accepted += usize::from(is_accepted);
    }
    assert!(accepted > rounds / 50, "the edits reach only the refusals");
}

#[test]
fn answers_from_damaged_lines() {
    run("answers", 100);
}

#[test]
fn damaged_blocks() {
    run("blocks", 600);
}

#[test]
fn damaged_code() {
    run("code", 300);
}

#[test]
fn damaged_lines() {
    run("lines", 300);
}

#[test]
fn damaged_models() {
    run("models", 1500);
}

#[test]
fn damaged_ring_files() {
    run("rings", 400);
}

#[test]
fn damaged_settings() {
    run("settings", 3000);
}

#[test]
fn damaged_shards() {
    run("shards", 600);
}
