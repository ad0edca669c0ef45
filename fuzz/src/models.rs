//! The parser of model files.

use scopestats_nets::Model;

use crate::{Target, fixture};

pub const TARGET: Target = Target { seeds, check };

fn seeds() -> Vec<Vec<u8>> {
    let paths = [
        "examples/sweep/cafe.toml",
        "examples/sweep/epidemic.toml",
        "examples/sweep/task_window.toml",
        "tests/release/format-1/model.toml",
    ];
    paths.map(fixture).into()
}

/// A comment changes no model. A refusal blames a line that exists, and is safe to print.
fn check(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    match Model::parse(&text, &Default::default()) {
        Ok(model) => {
            let commented =
                Model::parse(&format!("{text}\n# A comment.\n"), &Default::default()).unwrap();
            assert_eq!(format!("{model:?}"), format!("{commented:?}"));
            true
        }
        Err(error) => {
            let message = error.to_string();
            assert!(!message.contains(char::is_control), "{message:?}");
            if let Some(rest) = message.strip_prefix("line ") {
                let line: usize = rest.split_once(':').unwrap().0.parse().unwrap();
                assert!((1..=text.split('\n').count()).contains(&line), "{message}");
            }
            false
        }
    }
}
