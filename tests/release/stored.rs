//! Files of each format version, which must always open and give at least what they gave then.
//!
//! A folder `format-N` holds the files, and in `commands` a line for each check: the file that has
//! the expected JSON values, then the command. `freeze.sh` makes one. It is never changed after.

use std::fs;
use std::path::Path;

use serde_json::{Deserializer, Value};

use crate::support::{Folder, in_checkout};

/// These keys hold sentences, whose words may improve.
const PROSE: [&str; 7] = [
    "reason",
    "note",
    "warning",
    "title",
    "incomplete",
    "lower_bounds",
    "unavailable",
];

fn without_words(value: &Value) -> Value {
    match value {
        Value::String(text) if text.contains(' ') => "a sentence".into(),
        Value::Object(all) => all
            .iter()
            .map(|(key, it)| (key, without_words(it)))
            .collect(),
        other => other.clone(),
    }
}

/// The first place at which `now` lacks something of `then`.
fn first_loss(then: &Value, now: &Value) -> Option<String> {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => then.iter().find_map(|(key, old)| {
            let loss = match now.get(key) {
                None => " is gone".to_owned(),
                Some(new) if PROSE.contains(&&**key) => {
                    first_loss(&without_words(old), &without_words(new))?
                }
                Some(new) => first_loss(old, new)?,
            };
            Some(format!(".{key}{loss}"))
        }),
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            let mut pairs = then.iter().zip(now).enumerate();
            pairs
                .find_map(|(index, (old, new))| Some(format!("[{index}]{}", first_loss(old, new)?)))
        }
        _ => (then != now).then(|| format!(" was {then} and is {now}")),
    }
}

fn values(text: &str) -> Value {
    let values = Deserializer::from_str(text).into_iter::<Value>();
    values.map(Result::unwrap).collect()
}

/// `now`, which `command` printed, must have all of the JSON values in the file `expected`.
#[track_caller]
pub fn assert_keeps(expected: &Path, now: &str, command: &str) {
    let then = values(&fs::read_to_string(expected).unwrap());
    assert_ne!(then, Value::Array(Vec::new()), "{expected:?}");
    assert_eq!(first_loss(&then, &values(now)), None, "{command}");
}

fn check(version: u32) {
    let folder = Folder::with(&[]);
    let stored = in_checkout(&format!("tests/release/format-{version}"));
    (folder.shell(&format!("cp -r {stored:?}/. . && gunzip -r ."))).text();
    for line in fs::read_to_string(folder.path("commands")).unwrap().lines() {
        let (expected, command) = line.split_once(' ').unwrap();
        assert_keeps(
            &folder.path(expected),
            &folder.shell(command).text(),
            command,
        );
    }
}

#[test]
fn format_1_opens() {
    check(1);
}

#[test]
fn format_2_opens() {
    check(2);
}

#[test]
fn a_lost_key_or_a_changed_value_is_noticed() {
    let loss = |now| first_loss(&values(r#"{"a":[{"b":1}]}"#), &values(now));
    assert_eq!(loss(r#"{"a":[{"b":1,"c":2}]}"#), None);
    assert_eq!(loss(r#"{"a":[{"c":1}]}"#).unwrap(), "[0].a[0].b is gone");
    assert_eq!(
        loss(r#"{"a":[{"b":2}]}"#).unwrap(),
        "[0].a[0].b was 1 and is 2"
    );
}
