//! The conditions of `--scope-stats-trigger`, such as `request>50ms,heap>90%`.

use super::filter::Filter;
use scopestats_model::values::{self, Parsed};

const MAX_CONDITIONS: usize = 32;

#[derive(Clone, Debug)]
pub struct Condition {
    /// As the user wrote it, which is the reason that its triggers give.
    pub text: String,
    pub test: Test,
}

#[derive(Clone, Debug)]
pub enum Test {
    /// A scope or a span of these sites takes longer.
    Longer { sites: Filter, ns: u64 },
    /// More of the resource is in use.
    Fuller { resource: String, percent: f64 },
}

impl Condition {
    /// A name may have commas and angle brackets of its own, so a condition ends at an amount.
    pub fn parse_list(list: &str) -> Parsed<Vec<Self>> {
        let is_amount = |text: &str| {
            (text.trim()).starts_with(|it: char| it.is_ascii_digit() || it == '.' || it == '-')
        };
        let (mut conditions, mut start) = (Vec::new(), 0);
        for end in (list.match_indices(',').map(|it| it.0)).chain([list.len()]) {
            let text = list[start..end].trim();
            match text.rsplit_once('>').filter(|it| is_amount(it.1)) {
                Some((name, amount)) => conditions.push(Self {
                    text: text.into(),
                    test: Test::parse(name.trim(), amount.trim())
                        .map_err(|why| format!("has {text:?}, {why}"))?,
                }),
                None if text.is_empty() => {}
                None if end < list.len() => continue,
                None => {
                    return Err(format!(
                        "has {text:?}, which is no condition such as request>50ms or heap>90%"
                    ));
                }
            }
            start = end + 1;
        }
        match conditions.len() {
            ..=MAX_CONDITIONS => Ok(conditions),
            _ => Err(format!("has more than {MAX_CONDITIONS} conditions")),
        }
    }
}

impl Test {
    fn parse(name: &str, amount: &str) -> Parsed<Self> {
        let wrong = |advice| format!("whose amount is wrong: {advice}");
        if name.is_empty() {
            Err("which names no scope or resource".into())
        } else if !amount.ends_with('%') {
            Ok(Self::Longer {
                sites: Filter::parse(name).map_err(|why| format!("whose scope {why}"))?,
                ns: values::time(amount).map_err(|it| wrong(it + ", or a share such as 90%"))?,
            })
        } else if name.contains([',', '>']) {
            Err("in which a share follows more than one name".into())
        } else {
            Ok(Self::Fuller {
                resource: name.into(),
                percent: values::percent(amount).map_err(wrong)?,
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_condition_ends_at_its_amount() {
        let list = " request > 1.5 ms,, map<int, 3>::get>2s,app.c:12>0,heap>90.5 %,";
        let shown = Condition::parse_list(list)
            .unwrap()
            .into_iter()
            .map(|it| match it.test {
                Test::Longer { sites, ns } => format!("{} {ns}", sites.text().unwrap()),
                Test::Fuller { resource, percent } => format!("{resource} {percent}%"),
            });
        let expected = [
            "request 1500000",
            "map<int, 3>::get 2000000000",
            "app.c:12 0",
            "heap 90.5%",
        ];
        assert_eq!(Vec::from_iter(shown), expected);
    }

    #[test]
    fn a_wrong_one_is_named() {
        for (list, part) in [
            ("a>5ms,request", "\"request\", which is no condition"),
            ("request>50", "a unit"),
            ("request>-5ms", "a unit"),
            (">5ms", "names no scope"),
            ("request,heap>90%", "more than one name"),
            ("app.c:x>5ms", "whose scope"),
            (&"a>1s,".repeat(33), "more than 32"),
        ] {
            let error = Condition::parse_list(list).unwrap_err();
            assert!(error.contains(part), "{error}");
        }
    }
}
