//! The table of options, and how the environment, flags and a configuration object combine.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use super::filter::Filter;
use super::settings::{ClockChoice, Level, Mode, Overflow, Settings};
use super::triggers::Condition;
use scopestats_model::Format;
use scopestats_model::error::{Error, Result};
use scopestats_model::values::{self, Parsed, Ranges, choice};

pub const SWITCH: &str = "SCOPESTATS";
const RING_SIZES: std::ops::RangeInclusive<u64> = 4 << 10..=1 << 30;
const HISTORY_SIZES: std::ops::RangeInclusive<u64> = 64 << 10..=1 << 30;
/// Line 1 and two copies of the totals take a third of it.
const LEAST_MAX_SIZE: u64 = 256 << 10;
const MAX_JOB_LEN: usize = 128;

type Apply = fn(&mut Settings, &OsStr) -> Parsed<()>;

/// The key `ring-size` is the flag `--scope-stats-ring-size` and the variable `SCOPESTATS_RING_SIZE`.
const OPTIONS: &[(&str, Apply)] = &[
    ("filter", |settings, value| {
        Filter::parse(&value.to_string_lossy()).map(|filter| settings.filter = filter)
    }),
    ("exclude", |settings, value| {
        Filter::parse(&value.to_string_lossy()).map(|exclude| settings.exclude = exclude)
    }),
    ("task", |settings, value| {
        let period = word(value).parse().ok().filter(|&period| period > 0);
        settings.task_period = period.ok_or("is not a whole number from 1 up")?;
        Ok(())
    }),
    ("out", |settings, value| {
        folder(value).map(|out| settings.out = out.into())
    }),
    ("level", |settings, value| {
        let levels = [("basic", Level::Basic), ("advanced", Level::Advanced)];
        choice(word(value), &levels).map(|level| settings.level = level)
    }),
    ("mode", |settings, value| {
        let modes = [
            ("trace", Mode::Trace),
            ("summary", Mode::Summary),
            ("flight", Mode::Flight),
        ];
        choice(word(value), &modes).map(|mode| settings.mode = mode)
    }),
    ("min-duration", |settings, value| {
        let time = values::time(word(value)).map_err(|advice| format!("is wrong: {advice}"));
        time.map(|ns| settings.min_duration = ns)
    }),
    ("keep", |settings, value| {
        let size = Some(values::size(word(value))?).filter(|size| HISTORY_SIZES.contains(size));
        settings.keep = Some(size.ok_or("is not between 64K and 1G")?);
        Ok(())
    }),
    ("trigger", |settings, value| {
        Condition::parse_list(&value.to_string_lossy()).map(|list| settings.triggers = list)
    }),
    ("format", |settings, value| {
        let formats = Format::ALL.map(|it| (it.name(), it));
        choice(word(value), &formats).map(|format| settings.format = format)
    }),
    ("max-size", |settings, value| {
        let size = Some(values::size(word(value))?).filter(|&size| size >= LEAST_MAX_SIZE);
        settings.max_size = Some(size.ok_or("is below the least size, 256K")?);
        Ok(())
    }),
    ("overflow", |settings, value| {
        let policies = [("wait", Overflow::Wait), ("drop", Overflow::Drop)];
        choice(word(value), &policies).map(|policy| settings.overflow = policy)
    }),
    ("ring-size", |settings, value| {
        let size = Some(values::size(word(value))?).filter(|size| RING_SIZES.contains(size));
        settings.ring_size = size.ok_or("is not between 4K and 1G")?.next_power_of_two();
        Ok(())
    }),
    ("ring-budget", |settings, value| {
        values::size(word(value)).map(|budget| settings.ring_budget = Some(budget))
    }),
    ("ring-dir", |settings, value| {
        folder(value).map(|dir| settings.ring_dir = Some(dir.into()))
    }),
    ("clock", |settings, value| {
        let clocks = [
            ("auto", ClockChoice::Auto),
            ("monotonic", ClockChoice::Monotonic),
            ("none", ClockChoice::None),
        ];
        choice(word(value), &clocks).map(|clock| settings.clock = clock)
    }),
    ("ranks", |settings, value| {
        Ranges::parse(word(value)).map(|ranks| settings.ranks = Some(ranks))
    }),
    ("job", |settings, value| {
        let job = Some(word(value)).filter(|job| (1..=MAX_JOB_LEN).contains(&job.len()));
        settings.job = Some(job.ok_or("is not 1 to 128 bytes of text")?.into());
        Ok(())
    }),
];

/// Values as they were given. They are parsed last, so one that is overridden can't fail a run.
#[derive(Clone, Default)]
pub struct Options {
    switch: Option<Switch>,
    given: BTreeMap<usize, Given>,
}

#[derive(Clone)]
enum Switch {
    On,
    Standby,
    Off,
    Unreadable(OsString),
}

#[derive(Clone)]
struct Given {
    value: OsString,
    /// The flag, variable or key, for messages.
    source: String,
}

impl Options {
    pub fn from_environment(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let variable =
            |name: &str| variable(name).filter(|v| !v.as_encoded_bytes().trim_ascii().is_empty());
        let mut options = Self::default();
        if let Some(value) = variable(SWITCH) {
            options.read_switch(value);
        }
        for (index, (key, _)) in OPTIONS.iter().enumerate() {
            let source = Self::variable(key);
            if let Some(value) = variable(&source) {
                options.given.insert(index, Given { value, source });
                if matches!(*key, "filter" | "task") {
                    options.switch.get_or_insert(Switch::On);
                }
            }
        }
        options
    }

    fn read_switch(&mut self, value: OsString) {
        self.switch = Some(match word(&value).to_ascii_lowercase().as_str() {
            "1" | "on" | "true" | "yes" | "2" | "full" | "advanced" => Switch::On,
            "0" | "off" | "false" | "no" | "none" => Switch::Off,
            "standby" => Switch::Standby,
            "basic" => {
                self.set("level", &value, SWITCH).expect("the key exists");
                Switch::On
            }
            _ => Switch::Unreadable(value),
        });
    }

    pub fn turn_on(&mut self) {
        self.switch = Some(Switch::On);
    }

    /// Standby counts, since it starts a run.
    pub fn is_on(&self) -> bool {
        matches!(self.switch, Some(Switch::On | Switch::Standby))
    }

    pub fn keys() -> impl Iterator<Item = &'static str> {
        OPTIONS.iter().map(|(key, _)| *key)
    }

    pub fn variable(key: &str) -> String {
        format!("{SWITCH}_{}", key.to_uppercase().replace('-', "_"))
    }

    pub fn has_key(key: &str) -> bool {
        Self::keys().any(|known| known == key)
    }

    /// Sets one option, unless the key or the value is wrong.
    pub fn set(&mut self, key: &str, value: &OsStr, source: &str) -> Result<()> {
        let Some(index) = OPTIONS.iter().position(|(known, _)| *known == key) else {
            let keys = Vec::from_iter(Self::keys()).join(", ");
            return Err(Error::refused(format!(
                "{source:?} is not an option; the options are {keys}"
            )));
        };
        let given = Given {
            value: value.into(),
            source: source.into(),
        };
        given.apply(index, &mut Settings::default())?;
        self.given.insert(index, given);
        Ok(())
    }

    pub fn overridden_by(mut self, winner: &Self) -> Self {
        self.switch = winner.switch.clone().or(self.switch);
        self.given.extend(winner.given.clone());
        self
    }

    /// The settings, or `None` if profiling is off.
    pub fn to_settings(&self) -> Result<Option<Settings>> {
        match &self.switch {
            Some(Switch::Off) => return Ok(None),
            Some(Switch::Unreadable(value)) => {
                let message = format!(
                    "{SWITCH}: {value:?} is not one of 1, 0, on, off, standby, basic, advanced"
                );
                return Err(Error::refused(message));
            }
            Some(Switch::On | Switch::Standby) | None => {}
        }
        let mut settings = Settings {
            is_standby: matches!(self.switch, Some(Switch::Standby)),
            ..Settings::default()
        };
        for (&index, given) in &self.given {
            given.apply(index, &mut settings)?;
        }
        if settings.min_duration > 0 && settings.clock == ClockChoice::None {
            return Err(Error::refused(
                "the option min-duration needs a clock, and clock is none",
            ));
        }
        Ok(self.switch.is_some().then_some(settings))
    }
}

impl Given {
    fn apply(&self, index: usize, settings: &mut Settings) -> Result<()> {
        let Self { value, source } = self;
        let applied = OPTIONS[index].1(settings, value);
        applied.map_err(|why| Error::refused(format!("{source}: {value:?} {why}")))
    }
}

/// Bytes that are not text read as an empty word, which no option takes.
fn word(value: &OsStr) -> &str {
    value.to_str().unwrap_or_default().trim()
}

fn folder(value: &OsStr) -> Parsed<&OsStr> {
    (!value.is_empty())
        .then_some(value)
        .ok_or_else(|| "is not a folder".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(variables: &[(&str, &str)]) -> Options {
        Options::from_environment(|name| {
            let found = variables.iter().find(|(known, _)| *known == name);
            found.map(|(_, value)| value.into())
        })
    }

    fn level(variables: &[(&str, &str)]) -> Option<Level> {
        let settings = environment(variables).to_settings().unwrap();
        settings.map(|settings| settings.level)
    }

    #[test]
    fn the_switch_reads_in_any_case_and_spacing() {
        for on in ["1", " ON ", "True", "yes", "2", "full", "Advanced"] {
            assert_eq!(level(&[(SWITCH, on)]), Some(Level::Advanced), "{on}");
        }
        assert_eq!(level(&[(SWITCH, " BASIC")]), Some(Level::Basic));
        for off in ["0", "Off", "false", "NO", "none ", "", " "] {
            assert_eq!(level(&[(SWITCH, off)]), None, "{off}");
        }
        let error = environment(&[(SWITCH, "maybe")]).to_settings().unwrap_err();
        assert!(error.to_string().contains("SCOPESTATS: \"maybe\""));
    }

    #[test]
    fn a_filter_or_tasks_turn_it_on_unless_it_is_switched_off() {
        assert!(level(&[("SCOPESTATS_FILTER", "12")]).is_some());
        assert!(level(&[(SWITCH, ""), ("SCOPESTATS_TASK", "1")]).is_some());
        assert!(level(&[("SCOPESTATS_OUT", "x"), ("SCOPESTATS_TASK", "")]).is_none());
        assert!(level(&[(SWITCH, "0"), ("SCOPESTATS_TASK", "nonsense")]).is_none());
    }

    #[test]
    fn a_flag_wins_even_over_a_bad_variable() {
        let mut flags = Options::default();
        flags.turn_on();
        flags.set("ring-size", "100k".as_ref(), "flag").unwrap();
        let variables = [
            (SWITCH, "0"),
            ("SCOPESTATS_RING_SIZE", "x"),
            ("SCOPESTATS_CLOCK", "None"),
        ];
        let options = environment(&variables).overridden_by(&flags);
        let settings = options.to_settings().unwrap().unwrap();
        assert_eq!(
            (settings.ring_size, settings.clock),
            (128 << 10, ClockChoice::None)
        );
    }
}
