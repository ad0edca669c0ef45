//! The processor: all its cores, and its widest vectors.

use std::num::NonZero;
use std::{panic, thread};

use parking_lot::Mutex;

use scopestats_model::SortRows;
use scopestats_os as os;

pub fn available() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// Shares `items` among threads, the caller's included, and returns what each one made of its share.
pub fn share<I, T>(
    threads: usize,
    items: I,
    work: impl Fn(&mut dyn Iterator<Item = I::Item>) -> T + Sync,
) -> Vec<T>
where
    I: ExactSizeIterator + Send,
    T: Send,
{
    let threads = threads.min(items.len());
    let items = Mutex::new(items);
    let work = || work(&mut std::iter::from_fn(|| items.lock().next()));
    thread::scope(|scope| {
        let help = move || {
            os::scheduling::take_normal_priority();
            work()
        };
        let spawn = |builder: thread::Builder| builder.spawn_scoped(scope, help).ok();
        // A thread that can't start leaves its share to the others.
        let helpers: Vec<_> = (1..threads)
            .filter_map(|_| os::thread::spawn_worker("scopestats-sweep", spawn))
            .collect();
        let mut results = vec![work()];
        for helper in helpers {
            results.push(helper.join().unwrap_or_else(|it| panic::resume_unwind(it)));
        }
        results
    })
}

/// What `work` makes of each item, in order, on all cores.
pub fn map<I, T>(items: I, work: impl Fn(I::Item) -> T + Sync) -> Vec<T>
where
    I: IntoIterator<IntoIter: ExactSizeIterator + Send>,
    T: Send,
{
    map_on(available(), items, work)
}

/// The same, on at most so many threads.
pub fn map_on<I, T>(threads: usize, items: I, work: impl Fn(I::Item) -> T + Sync) -> Vec<T>
where
    I: IntoIterator<IntoIter: ExactSizeIterator + Send>,
    T: Send,
{
    let shares = share(threads, items.into_iter().enumerate(), |own| {
        Vec::from_iter(own.map(|(index, item)| (index, work(item))))
    });
    let mut made: Vec<_> = shares.into_iter().flatten().collect();
    made.sort_rows_by_key(|(index, _)| *index);
    made.into_iter().map(|(_, it)| it).collect()
}

/// Runs `body`, compiled for the widest vectors that this processor has. That reaches only what is
/// inlined, so `body` and its callees are `#[inline(always)]`. No result depends on the choice.
#[inline(always)]
pub fn vectorised<T>(body: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        use std::is_x86_feature_detected as has;

        #[target_feature(
            enable = "avx512f,avx512vl,avx512dq,avx512bw,avx512cd,bmi1,bmi2,lzcnt,popcnt"
        )]
        fn avx512<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn avx2<T>(body: impl FnOnce() -> T) -> T {
            body()
        }

        if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt") {
            let is_wide = has!("avx512f") && has!("avx512vl") && has!("avx512dq");
            if is_wide && has!("avx512bw") && has!("avx512cd") {
                // SAFETY: the processor has these features.
                return unsafe { avx512(body) };
            }
            // SAFETY: the processor has these features.
            return unsafe { avx2(body) };
        }
    }
    body()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_the_calling_thread_takes_signals() {
        let blocks_signals = share(3, 0..3, |_| {
            let status = fs::read_to_string("/proc/thread-self/status").unwrap();
            !status.contains("SigBlk:\t0000000000000000")
        });
        assert_eq!(blocks_signals, [false, true, true]);
    }
}
