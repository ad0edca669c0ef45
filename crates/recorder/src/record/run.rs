//! What the hooks of one run share, and which run is on.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};

use crossbeam::utils::CachePadded;

use super::epoch::{Epoch, epoch_of};
use super::instances::Instances;
use super::mailbox::Mailbox;
use super::pool::Pool;
use super::site::{Resolved, SiteResolver, Use};
use super::stack::Outcome;
use super::token::EarlierSeries;
use crate::abi::{SCOPESTATS_STATE_TASKS_, Site, Token, scopestats_state};
use crate::config::{Declarations, Filter, Location, MAX_GROUPS, Settings};
use crate::ring::{Head, Loss, Misuse, RingFile};
use scopestats_os as os;
use scopestats_os::signals::SignalGuard;
use scopestats_os::slot::InLibrary;

/// Hosts only ask whether `scopestats_state` is 0.
const STATE_ON: u32 = 1;

/// Runs' numbers stay below this, so no thread or site is ever stamped with it.
const NO_RUN: u32 = 1 << 31;
const NO_EPOCH: Epoch = (NO_RUN as u64) << 32 | 1;

/// The low bits of [`EPOCH`], which count the alerts. They are odd, so that no blank word and no
/// pointer passes for a thread's gate.
const GENERATION: u64 = (1 << 31) - 1;

/// The epoch of the run that is on, and its generation. A thread takes the fast path only while
/// this is what it last saw. Every hook reads it, so it shares no line with anything.
pub static EPOCH: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(NO_EPOCH));
static EPOCHS_DRAWN: AtomicU32 = AtomicU32::new(0);
static CURRENT: AtomicPtr<Run> = AtomicPtr::new(ptr::null_mut());
/// The process that turned the current run on.
static CURRENT_PID: AtomicU32 = AtomicU32::new(0);
/// The callers that are inside [`Run::with_current`].
static USERS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    Counter,
    Monotonic,
    None,
}

impl Clock {
    #[inline(always)]
    pub fn now(self) -> u64 {
        match self {
            Self::Counter => os::clock::counter(),
            Self::Monotonic => os::clock::monotonic_ns(),
            Self::None => 0,
        }
    }
}

pub struct Run {
    pub(super) epoch: Epoch,
    /// What stamps the sites' caches. It is the run's own epoch until the filter is replaced.
    site_epoch: AtomicU64,
    admits_root: AtomicBool,
    pub(super) clock: Clock,
    pub(super) pool: Pool,
    pub(super) earlier_series: EarlierSeries,
    pub(super) mailbox: Mailbox,
    pub(super) instances: Instances,
    /// The starting thread's name, which other threads inherit unless they are given their own.
    pub(super) inherited_name: [u8; 16],
    pub settings: Settings,
    pub file: Arc<RingFile>,
    pid: u32,
    resolver: Mutex<SiteResolver>,
    threads: AtomicU32,
    /// How many values a sample of each group has.
    widths: [AtomicU8; MAX_GROUPS],
}

fn new_epoch() -> Epoch {
    u64::from(EPOCHS_DRAWN.fetch_add(1, Relaxed) % (NO_RUN - 2) + 1) << 32
}

impl Run {
    pub fn new(
        settings: Settings,
        clock: Clock,
        file: Arc<RingFile>,
        mailbox: Mailbox,
        instances: Instances,
    ) -> Arc<Self> {
        let epoch = new_epoch();
        Arc::new(Self {
            epoch,
            site_epoch: epoch.into(),
            admits_root: settings.admits(&settings.filter, Location::ROOT).into(),
            resolver: Mutex::new(SiteResolver::new(settings.filter.clone())),
            clock,
            pool: Pool::new(),
            earlier_series: EarlierSeries::so_far(),
            mailbox,
            instances,
            inherited_name: os::thread::kernel_name(),
            settings,
            file,
            pid: std::process::id(),
            threads: AtomicU32::new(0),
            widths: Default::default(),
        })
    }

    /// # Safety
    /// The caller keeps the run alive until [`Self::turn_off`], and then until [`Self::is_unused`].
    pub unsafe fn turn_on(self: &Arc<Self>) {
        let state = if self.settings.is_standby {
            0
        } else {
            self.state_when_on()
        };
        CURRENT_PID.store(self.pid, SeqCst);
        CURRENT.store(Arc::as_ptr(self).cast_mut(), SeqCst);
        scopestats_state.store(state, SeqCst);
        EPOCH.store(self.epoch | 1, Release);
    }

    fn state_when_on(&self) -> u32 {
        match self.settings.task_period {
            0 => STATE_ON,
            _ => STATE_ON | SCOPESTATS_STATE_TASKS_,
        }
    }

    pub fn turn_off() {
        CURRENT.store(ptr::null_mut(), SeqCst);
        scopestats_state.store(0, SeqCst);
        EPOCH.store(NO_EPOCH, Release);
    }

    /// Whether hooks are to do nothing, but for the ends of scopes that are open.
    pub fn is_paused() -> bool {
        scopestats_state.load(Acquire) == 0
    }

    /// Call this and the next two inside [`Self::with_current`].
    pub fn pause(&self) {
        scopestats_state.store(0, SeqCst);
        Self::alert_threads();
    }

    /// Returns how many holes it has left among the numbers of pools' calls.
    pub fn resume(&self) -> u32 {
        let holes = self.instances.skip_a_number();
        scopestats_state.store(self.state_when_on(), SeqCst);
        // The host may have stopped the run meanwhile.
        if CURRENT.load(SeqCst).is_null() {
            scopestats_state.store(0, SeqCst);
        }
        holes
    }

    /// A new epoch makes every site ask again. Scopes that are open end as they began.
    pub fn replace_filter(&self, mut filter: Filter) {
        self.with_resolver(|resolver| {
            (self.admits_root).store(self.settings.admits(&filter, Location::ROOT), Relaxed);
            std::mem::swap(&mut resolver.filter, &mut filter);
            self.site_epoch.store(new_epoch(), Release);
            Some(())
        });
        Self::alert_threads();
    }

    pub(super) fn site_epoch(&self) -> Epoch {
        self.site_epoch.load(Acquire)
    }

    /// What becomes of the tasks outside any scope.
    pub(super) fn root_outcome(&self) -> Outcome {
        match self.admits_root.load(Relaxed) {
            true => Outcome::Recorded,
            false => Outcome::Filtered,
        }
    }

    /// Whether no hook can reach this run, which is off, any more.
    pub fn is_unused(self: &Arc<Self>) -> bool {
        USERS.load(SeqCst) == 0 && Arc::strong_count(self) == 1
    }

    /// Turns the parent's run off, and forgets the threads that were using it.
    ///
    /// # Safety
    /// This is a forked child, which does not have those threads.
    pub(super) unsafe fn forget_in_child() {
        Self::turn_off();
        USERS.store(0, SeqCst);
    }

    /// The epoch of the run that is on, with its generation in the low half.
    #[inline(always)]
    pub(super) fn current_generation() -> u64 {
        os::load_static!(EPOCH)
    }

    /// Posts the end of another thread's scope, and has every thread's next hook look at the mail.
    pub(super) fn post_end(&self, token: Token) {
        self.mailbox.post(token, self.clock.now());
        Self::alert_threads();
    }

    /// Sends every thread's next hook down the general path, where it sees what was done before this.
    pub(super) fn alert_threads() {
        let _ = EPOCH.fetch_update(Release, Relaxed, |word| {
            (word != NO_EPOCH).then(|| epoch_of(word) | (word + 2) & GENERATION)
        });
    }

    /// Calls `action` with the run that is on, without a lock. Async-signal-safe.
    pub fn with_current<T>(action: impl FnOnce(&Arc<Self>) -> T) -> Option<T> {
        if Self::current_generation() == NO_EPOCH {
            return None;
        }
        // A handler that forked would leave the child inside a run that it doesn't have.
        let _signals = SignalGuard::block();
        // A child of a raw `clone` runs no fork handler, and does not have the mappings either.
        if CURRENT_PID.load(SeqCst) != std::process::id() {
            return None;
        }
        USERS.fetch_add(1, SeqCst);
        let run = ptr::NonNull::new(CURRENT.load(SeqCst)).map(|run| {
            // SAFETY: the pointer is an Arc's, whose owner keeps it while it has users. This
            // copy is never dropped, so the count stays as it is.
            std::mem::ManuallyDrop::new(unsafe { Arc::from_raw(run.as_ptr()) })
        });
        let result = run.map(|run| action(&run));
        // The handler of a fault, which is never blocked, may have forked and reset the count.
        let _ = USERS.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
        result
    }

    pub fn is_this_process(&self) -> bool {
        self.pid == std::process::id()
    }

    /// The file comes first: once a sampler may give a value, the collector must know its name.
    pub fn declare(&self, declarations: &Declarations) {
        self.file.header().declarations.write(declarations);
        self.instances.declare(declarations);
        for (group, width) in self.widths.iter().enumerate() {
            width.store(declarations.width(group) as u8, Release);
        }
    }

    #[inline(always)]
    pub(super) fn width(&self, group: usize) -> usize {
        self.widths[group].load(Acquire).into()
    }

    pub(super) fn widest(&self) -> usize {
        (0..MAX_GROUPS)
            .map(|group| self.width(group))
            .max()
            .unwrap_or(0)
    }

    pub(super) fn resolve(&self, site: &Site, using: Use) -> Resolved {
        (site.resolved(using, self.site_epoch()))
            .or_else(|| self.with_resolver(|it| Some(it.resolve(site, using, self))))
            .unwrap_or(Resolved::REFUSED)
    }

    /// A pool hook's own site, with its resource in place of a group.
    pub(super) fn resolve_resource(&self, site: &Site, needs_pool: bool) -> Option<Head> {
        (self.resolve(site, Use::Span).resource(needs_pool))
            .or_else(|| self.with_resolver(|it| it.resolve_resource(site, needs_pool, self)))
    }

    fn with_resolver<T>(&self, action: impl FnOnce(&mut SiteResolver) -> Option<T>) -> Option<T> {
        let _inside = InLibrary::enter();
        // A signal handler may have forked since the hook began.
        let resolver = self.is_this_process().then(|| self.resolver.lock())?;
        action(&mut resolver.unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn next_tid(&self) -> u64 {
        u64::from(self.threads.fetch_add(1, Relaxed)) + 1
    }

    pub fn thread_count(&self) -> u32 {
        self.threads.load(Relaxed)
    }

    pub fn ring_bytes(&self) -> u64 {
        self.pool.spent()
    }

    pub(super) fn lose(&self, why: Loss) {
        self.file.header().lose(why);
    }

    pub(super) fn note(&self, misuse: Misuse) {
        self.file.header().note(misuse);
    }
}
