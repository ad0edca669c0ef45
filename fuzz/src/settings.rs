//! The parsers of what users type: the recorder's flags and variables, and the settings of sweeps.
//!
//! An input has one argument on each line. Each `KEY=VALUE` is also tried as a variable and a setting.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use scopestats_capacity::Question;
use scopestats_recorder::config::{self, Options};

use crate::Target;

pub const TARGET: Target = Target { seeds, check };

fn seeds() -> Vec<Vec<u8>> {
    let seeds = [
        "--enable-scope-stats app.c:10-40,12 input.txt --scope-stats-task=3 -- --scope-stats-x",
        "--enable-scope-stats=node:*,f(a<1,2>,b),src/app.c:* --scope-stats-exclude=step,7",
        "--scope-stats-mode flight --scope-stats-trigger=request>1.5ms,heap>90%,a.c:3>2min --scope-stats-keep 64KiB",
        "--scope-stats-max-size=1.5G --scope-stats-min-duration=40ns --scope-stats-format=compact",
        "--scope-stats-ranks=0,4-7 --scope-stats-job=7 --scope-stats-out=run-%p-%h-%r%% --scope-stats-ring-size=4K",
        "SCOPESTATS=standby SCOPESTATS_FILTER=12,a* SCOPESTATS_RING_BUDGET=512M SCOPESTATS_TASK=2",
        "sizes=64K,1.5MiB,4M..64M:1M,1k..5k headroom=12.5% risk=1e3 ring=2 align=8 header=4 full=drop-old",
        "runs=100_000 shard=1/4 set=rate=2.5 range=jobs=1..5 dt=0.5 time=10 bins=64 grid=9 threads=2 gpu=0",
    ];
    seeds.map(|it| it.replace(' ', "\n").into_bytes()).into()
}

/// The host never meets a flag of ours, and a refusal is safe to print.
fn check(input: &[u8]) -> bool {
    let mut words = vec![OsStr::new("app")];
    words.extend(input.split(|&byte| byte == b'\n').map(OsStr::from_bytes));
    let (kept, flags) = config::take_flags(&words);
    let mut hosts = (kept.iter().map(|&at| words[at])).take_while(|word| *word != "--");
    assert!(!hosts.any(|word| word.as_bytes().starts_with(config::PREFIX.as_bytes())));

    let text = String::from_utf8_lossy(input);
    let pairs = || text.split('\n').filter_map(|line| line.split_once('='));
    for (key, value) in pairs() {
        let _ = Question::default().set(key, value);
        let _ = scopestats_compute::Options::default().set(key, value);
    }
    let variable = |name: &str| Some(pairs().find(|it| it.0 == name)?.1.into());
    let variables = Options::from_environment(variable);
    match flags.and_then(|flags| variables.overridden_by(&flags).to_settings()) {
        Ok(_) => true,
        Err(error) => {
            assert!(!error.to_string().contains(char::is_control), "{error:?}");
            false
        }
    }
}
