//! The recorder's flags, which reach the program and its children as variables.

use std::ffi::OsString;
use std::process::Command;

use clap::{Arg, ArgMatches, FromArgMatches, value_parser};

use scopestats_recorder::config::{ENABLE, Options, PREFIX, SWITCH, Settings};

/// Each key of the recorder's table that was given, with its value.
pub struct RecorderFlags(Vec<(&'static str, OsString)>);

fn flag_of(key: &str) -> String {
    match key {
        "filter" => ENABLE.into(),
        _ => format!("{PREFIX}{key}"),
    }
}

impl clap::Args for RecorderFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(Options::keys().map(|key| {
            let flag = (Arg::new(key).long(&flag_of(key).leak()[2..]))
                .value_name("VALUE")
                .value_parser(value_parser!(OsString))
                .overrides_with(key)
                .help(format!("Sets {}", Options::variable(key)))
                .help_heading("The recorder's flags, as docs/flags.md describes them");
            match key {
                "filter" => flag.value_name("FILTER").num_args(0..=1),
                "task" => (flag.value_name("N").num_args(0..=1))
                    .require_equals(true)
                    .default_missing_value("1"),
                _ => flag,
            }
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for RecorderFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |key| Some((key, matches.get_one::<OsString>(key)?.clone()));
        Ok(Self(Options::keys().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

impl RecorderFlags {
    /// Returns the settings that the program will have. A wrong one is a usage error.
    pub fn pass_to(self, command: &mut Command) -> Settings {
        let mut options = Options::from_environment(|name| std::env::var_os(name));
        // `standby` and `basic` stay.
        if !options.is_on() || std::env::var_os(SWITCH).is_none() {
            options.turn_on();
            command.env(SWITCH, "1");
        }
        let passed = self.0.iter().try_for_each(|(key, value)| {
            command.env(Options::variable(key), value);
            options.set(key, value, &flag_of(key))
        });
        match passed.and_then(|()| options.to_settings()) {
            Ok(settings) => settings.expect("profiling is on"),
            Err(error) => crate::usage_error(&error.to_string()),
        }
    }
}
