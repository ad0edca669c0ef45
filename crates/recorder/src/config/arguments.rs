//! Picks this library's flags out of the host's arguments.

use std::ffi::OsStr;
use std::iter::Peekable;
use std::os::unix::ffi::OsStrExt;

use super::filter::Filter;
use super::options::Options;
use scopestats_model::error::{Error, Result};

pub const ENABLE: &str = "--enable-scope-stats";
pub const PREFIX: &str = "--scope-stats-";

/// Reads the flags, and says which arguments stay the host's. It goes on after an error, so that
/// the host never meets a flag of ours.
pub fn take_flags(arguments: &[&OsStr]) -> (Vec<usize>, Result<Options>) {
    let mut kept = Vec::new();
    let mut options = Options::default();
    let mut outcome = Ok(());
    let mut rest = arguments.iter().copied().enumerate().peekable();
    kept.extend(rest.next().map(|(program, _)| program));
    while let Some((index, argument)) = rest.next_if(|(_, argument)| *argument != "--") {
        let (flag, value) = split_at_equals(argument);
        if flag == ENABLE || flag.starts_with(PREFIX) {
            outcome = outcome.and(read_flag(&flag, value, &mut rest, &mut options));
        } else {
            kept.push(index);
        }
    }
    kept.extend(rest.map(|(index, _)| index));
    (kept, outcome.map(|()| options))
}

fn read_flag<'a>(
    flag: &str,
    value: Option<&'a OsStr>,
    rest: &mut Peekable<impl Iterator<Item = (usize, &'a OsStr)>>,
    options: &mut Options,
) -> Result<()> {
    let mut value_or_next = |is_value: fn(&OsStr) -> bool| {
        value.or_else(|| {
            rest.next_if(|(_, word)| is_value(word))
                .map(|(_, word)| word)
        })
    };
    match flag.strip_prefix(PREFIX) {
        None => {
            options.turn_on();
            let filter = value_or_next(|word| word.to_str().is_some_and(Filter::is_unmistakable));
            filter.map_or(Ok(()), |filter| options.set("filter", filter, flag))
        }
        Some("task") => {
            options.turn_on();
            options.set("task", value.unwrap_or("1".as_ref()), flag)
        }
        Some(key) if !Options::has_key(key) => options.set(key, "".as_ref(), flag),
        Some(key) => match value_or_next(|word| !word.as_bytes().starts_with(b"--")) {
            Some(value) => options.set(key, value, flag),
            None => Err(Error::refused(format!("{flag} needs a value"))),
        },
    }
}

fn split_at_equals(argument: &OsStr) -> (std::borrow::Cow<'_, str>, Option<&OsStr>) {
    let mut parts = argument.as_bytes().splitn(2, |&byte| byte == b'=');
    let flag = String::from_utf8_lossy(parts.next().unwrap_or_default());
    (flag, parts.next().map(OsStr::from_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;

    fn take(line: &str) -> (String, Result<Option<Settings>>) {
        let words: Vec<_> = line.split(' ').collect();
        let arguments: Vec<_> = words.iter().map(OsStr::new).collect();
        let (kept, options) = take_flags(&arguments);
        let kept: Vec<_> = kept.into_iter().map(|index| words[index]).collect();
        (
            kept.join(" "),
            options.and_then(|options| options.to_settings()),
        )
    }

    #[test]
    fn the_hosts_arguments_stay_in_order() {
        let (kept, settings) = take(
            "app -v --enable-scope-stats 12,40 a --scope-stats-out d=1 --scope-stats-task 5 \
             -- --scope-stats-clock none",
        );
        assert_eq!(kept, "app -v a 5 -- --scope-stats-clock none");
        let settings = settings.unwrap().unwrap();
        assert_eq!(settings.filter.text().unwrap(), "12,40");
        assert_eq!(
            (settings.out.to_str(), settings.task_period),
            (Some("d=1"), 1)
        );
    }

    #[test]
    fn a_name_is_a_filter_only_after_an_equals_sign() {
        let (kept, settings) = take("app --enable-scope-stats step");
        assert_eq!(
            (&*kept, settings.unwrap().unwrap().filter.text()),
            ("app step", None)
        );
        let (kept, settings) = take("app --enable-scope-stats=step");
        assert_eq!(kept, "app");
        assert_eq!(settings.unwrap().unwrap().filter.text().unwrap(), "step");
    }

    #[test]
    fn only_the_switch_and_tasks_turn_it_on() {
        assert!(take("app --scope-stats-out=x").1.unwrap().is_none());
        assert_eq!(
            take("app --scope-stats-task=3")
                .1
                .unwrap()
                .unwrap()
                .task_period,
            3
        );
    }

    #[test]
    fn a_bad_flag_is_named_and_all_flags_are_still_removed() {
        for (flag, named) in [
            (
                "--scope-stats-ring-size 1",
                "--scope-stats-ring-size: \"1\" is not between",
            ),
            ("--scope-stats-task=0", "--scope-stats-task: \"0\""),
            (
                "--scope-stats-colour",
                "\"--scope-stats-colour\" is not an option",
            ),
            ("--scope-stats-out", "--scope-stats-out needs a value"),
            ("--enable-scope-stats 40-10", "runs backwards"),
        ] {
            let (kept, settings) = take(&format!("app {flag} --enable-scope-stats input.txt"));
            assert_eq!(kept, "app input.txt");
            let error = settings.unwrap_err().to_string();
            assert!(error.contains(named), "{error}");
        }
    }
}
