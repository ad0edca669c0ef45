//! A thread's own state: how a hook finds it, enters it once at a time, and gives it up at exit.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, compiler_fence, fence};
use std::sync::{Arc, OnceLock};

use super::lane::Lane;
use super::mailbox;
use super::name::Name;
use super::run::{Epoch, epoch_of};
use super::stack::{Fate, Stack};
use super::{Clock, Run};
use crate::config::Location;
use crate::ring::Loss;
use scopestats_os::shield::Shield;
use scopestats_os::thread::ExitHook;
use scopestats_os::{self as os, slot};

// What the slot holds when it does not point to a `Thread`.
const UNUSED: usize = 0;
const MUTED: usize = slot::MUTED;
const EXITED: usize = 2;

// What the gate holds when it is not the generation that the thread last saw of its run.
const BLANK: u64 = 0;
const BUSY: u64 = u64::MAX;
/// No generation has this bit, so a gate with it sends every hook to the general path.
const NOT_FAST: u64 = 1 << 31;

static EXIT_HOOK: OnceLock<ExitHook> = OnceLock::new();

/// It lies in pages of its own that start zeroed, and that a fork zeroes again.
#[repr(C)]
struct Thread {
    /// Only this thread and its signal handlers use it.
    gate: AtomicU64,
    /// Initialised unless the gate is `BLANK`.
    recorder: UnsafeCell<MaybeUninit<Recorder>>,
    stack: UnsafeCell<Stack>,
}

/// A thread's part in one run.
pub struct Recorder {
    /// It borrows from `run`, and never leaves this structure.
    pub lane: Option<Lane<'static>>,
    pub epoch: Epoch,
    pub clock: Clock,
    /// How many tasks to pass over before the next is recorded.
    pub tasks_to_skip: u64,
    pub task_period: u64,
    tid: u64,
    pub mail: mailbox::Reader,
    pub run: Arc<Run>,
}

impl Recorder {
    fn join(run: Arc<Run>, muted: &Muted) -> Self {
        let (clock, task_period, tid) = (run.clock, run.settings.task_period, run.next_tid());
        let mut recorder = Self {
            lane: None,
            epoch: run.epoch,
            clock,
            tasks_to_skip: 0,
            task_period,
            tid,
            mail: run.mailbox.reader(),
            run,
        };
        recorder.take_lane(muted);
        recorder
    }

    fn take_lane(&mut self, muted: &Muted) {
        // A signal handler may have forked since the hook began.
        if !self.run.is_this_process() {
            return;
        }
        // SAFETY: the lane is dropped with `self.run`, which keeps the ring mapped.
        let run: &'static Run = unsafe { &*Arc::as_ptr(&self.run) };
        self.lane = run
            .pool
            .take(&run.file, &run.settings, muted)
            .and_then(|index| {
                Some(Lane::new(
                    run.file.ring(index)?,
                    index,
                    self.tid,
                    Name::of_this_thread(run),
                ))
            });
    }

    /// The session holds each run until no thread does, so this frees nothing.
    fn leave(self, muted: &Muted) {
        if let Some(lane) = self.lane.as_ref().filter(|_| self.run.is_this_process()) {
            self.run.pool.give_back(lane.index, muted);
        }
    }
}

/// The calling thread's state, held by one hook.
pub struct Entered<'a> {
    pub recorder: &'a mut Recorder,
    pub stack: &'a mut Stack,
    gate: &'a AtomicU64,
    /// What the gate gets back.
    generation: u64,
}

/// Why a hook has no thread to record in.
pub enum Barred {
    /// No run is on, or the library itself caused the call.
    Ignored,
    Lost(Loss),
}

impl Entered<'_> {
    /// Enters a thread that is part of the current run and not inside a hook, if that takes no call.
    #[inline(always)]
    pub fn quickly() -> Option<Self> {
        let (thread, generation) = (Thread::at(slot::get_quickly())?, Run::current_generation());
        // SAFETY: the gate holds an epoch, so the recorder is initialised and nobody is inside.
        (thread.gate.load(Relaxed) == generation).then(|| unsafe { thread.enter(generation) })
    }

    fn if_ready() -> Option<Self> {
        let (thread, generation) = (Thread::current()?, Run::current_generation());
        // The mail of this generation must be there to read.
        fence(Acquire);
        let is_in_run = epoch_of(thread.gate.load(Relaxed)) == epoch_of(generation);
        // SAFETY: as in `quickly`.
        is_in_run.then(|| unsafe { thread.enter(generation) })
    }

    /// Sends the thread's next hook to the general path.
    pub fn decline_fast_path(&mut self) {
        self.generation |= NOT_FAST;
    }

    /// Enters the thread, and first makes it part of the current run if need be. The caller must
    /// read the thread's mail.
    pub fn new() -> Result<Self, Barred> {
        if let Some(thread) = Self::if_ready() {
            if thread.recorder.lane.is_none() && thread.recorder.run.pool.has_free() {
                thread.recorder.take_lane(&Muted::begin());
            }
            return Ok(thread);
        }
        match slot::get().addr() {
            MUTED => Err(Barred::Ignored),
            EXITED => Err(Barred::Lost(Loss::NoRing)),
            _ if Thread::current().is_some_and(Thread::is_busy) => {
                Err(Barred::Lost(Loss::Reentered))
            }
            _ => {
                Run::with_current(join).unwrap_or(Err(Barred::Ignored))?;
                Self::if_ready().ok_or(Barred::Ignored)
            }
        }
    }
}

impl Drop for Entered<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        self.gate.store(self.generation, Relaxed);
    }
}

impl Thread {
    #[inline(always)]
    fn current() -> Option<&'static Self> {
        Self::at(slot::get())
    }

    #[inline(always)]
    fn at(pointer: *mut ()) -> Option<&'static Self> {
        // SAFETY: above the markers, the slot points to this thread's `Thread`, which is freed
        // only as the thread exits and after the slot has stopped pointing to it.
        (pointer.addr() > EXITED).then(|| unsafe { &*pointer.cast() })
    }

    /// A child of a raw `clone` runs no fork handler; a blank gate keeps it out of the parent's run.
    fn wipe_on_fork(&self, wipes: bool) {
        // SAFETY: a `Thread` has its own pages, and zeroes are a blank one.
        unsafe { os::memory::wipe_on_fork(NonNull::from(self), wipes) };
    }

    fn is_busy(&self) -> bool {
        self.gate.load(Relaxed) == BUSY
    }

    /// # Safety
    /// The gate is neither `BLANK` nor `BUSY`.
    #[inline(always)]
    unsafe fn enter(&self, generation: u64) -> Entered<'_> {
        self.gate.store(BUSY, Relaxed);
        // A signal handler must see the gate shut before anything behind it is touched.
        compiler_fence(SeqCst);
        // SAFETY: the recorder is initialised, and the gate keeps handlers out until the drop.
        let (recorder, stack) = unsafe {
            (
                (*self.recorder.get()).assume_init_mut(),
                &mut *self.stack.get(),
            )
        };
        Entered {
            recorder,
            stack,
            gate: &self.gate,
            generation,
        }
    }

    /// Leaves the thread's run, unless a hook is at work in it.
    fn leave(&self, muted: &Muted) {
        // SAFETY: no hook is inside.
        let recorder = (!self.is_busy()).then(|| unsafe { self.take_recorder() });
        if let Some(recorder) = recorder.flatten() {
            recorder.leave(muted);
        }
    }

    /// # Safety
    /// No hook that is inside the thread ever goes on.
    unsafe fn take_recorder(&self) -> Option<Recorder> {
        let is_set = self.gate.swap(BLANK, Relaxed) != BLANK;
        // SAFETY: the recorder was initialised and is not in use; the gate now says it is gone.
        is_set.then(|| unsafe { (*self.recorder.get()).assume_init_read() })
    }

    /// # Safety
    /// The thread never runs another hook with these pages.
    unsafe fn free(pages: *mut ()) -> Option<Recorder> {
        let thread = Self::at(pages)?;
        // SAFETY: the caller gives them up.
        unsafe {
            let recorder = thread.take_recorder();
            os::memory::free(NonNull::from(thread));
            recorder
        }
    }
}

/// The thread that has a ring, as other threads know it.
pub struct Owner {
    kernel_id: libc::pid_t,
    pages: *mut (),
}

// SAFETY: another thread touches the pages only once their own has ended.
unsafe impl Send for Owner {}

impl Owner {
    pub fn this_thread(muted: &Muted) -> Self {
        Self {
            kernel_id: os::thread::kernel_id(),
            pages: muted.slot,
        }
    }

    /// Frees the state of an owner that has ended without giving its ring back.
    pub fn bury_if_ended(owner: &mut Option<Self>) -> bool {
        let ended = owner.take_if(|owner| os::thread::has_ended(owner.kernel_id));
        // SAFETY: the thread is gone, and had it freed its pages it would own no ring.
        ended
            .map(|owner| unsafe { Thread::free(owner.pages) })
            .is_some()
    }
}

/// Makes the calling thread, which is not inside a hook, part of `run`.
fn join(run: &Arc<Run>) -> Result<(), Barred> {
    let mut muted = Muted::begin();
    if muted.slot.addr() == UNUSED {
        let armed = EXIT_HOOK
            .get()
            .is_some_and(|hook| hook.arm(FIRST_ROUND).is_ok());
        let pages = armed
            .then(|| os::memory::allocate(size_of::<Thread>()))
            .flatten();
        muted.slot = pages.ok_or(Barred::Lost(Loss::NoRing))?.as_ptr().cast();
        Thread::at(muted.slot).inspect(|thread| thread.wipe_on_fork(true));
    }
    let thread = Thread::at(muted.slot).ok_or(Barred::Ignored)?;
    // A signal handler may have joined for us before signals were blocked.
    if epoch_of(thread.gate.load(Relaxed)) != run.epoch {
        thread.leave(&muted);
        let root = match run.settings.filter.admits(Location::ROOT) {
            true => Fate::Recorded,
            false => Fate::Filtered,
        };
        // SAFETY: the gate is `BLANK` and hooks are muted, so nothing else borrows the state.
        unsafe {
            (*thread.recorder.get()).write(Recorder::join(run.clone(), &muted));
            (*thread.stack.get()).reset(root);
        }
        thread.gate.store(run.epoch, Relaxed);
    }
    Ok(())
}

/// Call before any run is turned on.
pub fn prepare_threads() -> std::io::Result<()> {
    if EXIT_HOOK.get().is_none() {
        slot::prepare();
        let _ = EXIT_HOOK.set(ExitHook::new(on_thread_exit)?);
    }
    Ok(())
}

const FIRST_ROUND: usize = 1;

extern "C" fn on_thread_exit(round: *mut c_void) {
    // The host's own destructors may call hooks, so let them all run once first.
    if round.addr() == FIRST_ROUND && EXIT_HOOK.get().is_some_and(|hook| hook.arm(2).is_ok()) {
        return;
    }
    if let Some(mut thread) = Entered::if_ready() {
        let _shield = Shield::raise();
        thread.close_migrated_scopes();
    }
    let mut muted = Muted::begin();
    let pages = std::mem::replace(&mut muted.slot, ptr::without_provenance_mut(EXITED));
    // SAFETY: the slot held the only pointer to the pages, but for the pool's, which `leave` clears
    // while this thread still lives.
    if let Some(recorder) = unsafe { Thread::free(pages) } {
        recorder.leave(&muted);
    }
}

/// Lets go of the calling thread's run, so that it can be unmapped.
pub fn leave_run(muted: &Muted) {
    if let Some(thread) = Thread::at(muted.slot) {
        thread.leave(muted);
    }
}

/// Around a fork, which may come from a signal handler and so return into a hook in the child.
pub fn keep_thread_through_fork(keeps: bool) {
    if let Some(thread) = Thread::current() {
        thread.wipe_on_fork(!keeps);
    }
}

/// In a forked child: turns the parent's run off, and lets an interrupted hook finish harmlessly.
pub fn forget_in_child(muted: &Muted) {
    Run::turn_off();
    Run::forget_visitors();
    if let Some(thread) = Thread::at(muted.slot).filter(|thread| thread.gate.load(Relaxed) != BLANK)
    {
        // SAFETY: the recorder is initialised, and its run and lane change only while muted.
        let Recorder { run, lane, .. } = unsafe { (*thread.recorder.get()).assume_init_ref() };
        run.file
            .cover_in_child(lane.as_ref().map(|lane| lane.index));
    }
}

/// While it lives, this thread's signals wait and its hooks do nothing: they could come only from
/// the library's own calls to a hooked `malloc` or `mmap`. Every lock that a hook may take is held
/// under one, so no hook waits for its own thread.
pub struct Muted {
    /// What the slot gets back.
    slot: *mut (),
    _shield: Shield,
}

impl Muted {
    pub fn begin() -> Self {
        let _shield = Shield::raise();
        let slot = slot::get();
        slot::mute();
        Self { slot, _shield }
    }

    /// Whether the library was already at work on this thread.
    pub fn is_nested(&self) -> bool {
        self.slot.addr() == MUTED
    }
}

impl Drop for Muted {
    fn drop(&mut self) {
        slot::set(self.slot);
    }
}
