//! A thread's own state: how a hook finds it, enters it once at a time, and gives it up at exit.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, compiler_fence, fence};
use std::sync::{Arc, OnceLock};

use super::epoch::epoch_of;
use super::pool::OwnerThread;
use super::recorder::ThreadRecorder;
use super::run::Run;
use super::site::Stamp;
use super::stack::{Outcome, Stack};
use crate::abi::Token;
use crate::ring::{Head, Loss};
use scopestats_os::signals::SignalGuard;
use scopestats_os::thread::ExitHook;
use scopestats_os::{self as os, slot, slot::InLibrary};

// What the slot holds when it does not point to a `Thread`.
const UNUSED: usize = 0;
const IN_LIBRARY: usize = slot::IN_LIBRARY;
const EXITED: usize = slot::LAST_MARKER;

// What the gate holds when it is not the generation that the thread last saw of its run.
const BLANK: u64 = 0;
pub const BUSY: u64 = u64::MAX;
/// No generation has this bit, so a gate with it sends every hook to the general path.
const NOT_FAST: u64 = 1 << 31;

static EXIT_HOOK: OnceLock<ExitHook> = OnceLock::new();

/// It lies in pages of its own that start zeroed, and that a fork zeroes again.
#[repr(C)]
pub(super) struct Thread {
    /// Only this thread and its signal handlers use it.
    pub gate: AtomicU64,
    /// Initialised unless the gate is `BLANK`.
    pub recorder: UnsafeCell<MaybeUninit<ThreadRecorder>>,
    pub stack: UnsafeCell<Stack>,
}

/// The calling thread's state, held by one hook.
pub struct Entered<'a> {
    pub recorder: &'a mut ThreadRecorder,
    pub stack: &'a mut Stack,
    gate: &'a AtomicU64,
    /// What the gate gets back.
    generation: u64,
}

/// Why a hook has no thread to record in.
pub enum NotEntered {
    /// No run is on, or the library itself caused the call.
    Ignored,
    Lost(Loss),
}

impl Entered<'_> {
    /// Enters a thread that is part of the current run, is not inside a hook and has missed no
    /// alert. Without `CALLS`, only if it can be found without a call.
    #[inline(always)]
    pub fn quickly<const CALLS: bool>() -> Option<Self> {
        let generation = Run::current_generation();
        // SAFETY: both ways lead to a gate, which comes first in a `Thread`, or to an even word.
        let is_open =
            |it: *const ()| unsafe { &*it.cast::<AtomicU64>() }.load(Relaxed) == generation;
        let mut pointer = slot::get_quickly();
        if !is_open(pointer) {
            pointer = CALLS
                .then(|| slot::readable(slot::get()))
                .filter(|&it| is_open(it))?;
        }
        // SAFETY: a generation is odd, so this is a `Thread`. Its gate holds an epoch, so the
        // recorder is initialised and nobody is inside.
        Some(unsafe { (*pointer.cast::<Thread>()).enter(generation) })
    }

    fn if_ready() -> Option<Self> {
        let (thread, generation) = (Thread::current()?, Run::current_generation());
        // What this generation's alert was about must be there to read.
        fence(Acquire);
        let is_in_run = epoch_of(thread.gate.load(Relaxed)) == epoch_of(generation);
        // SAFETY: the gate holds an epoch, so the recorder is initialised and nobody is inside.
        is_in_run.then(|| unsafe { thread.enter(generation) })
    }

    /// Comes first in each general hook, and does what an alert may have asked for.
    pub fn catch_up(&mut self) {
        self.recorder.window.note_samplers();
        self.recorder.stamp = Stamp::of(self.recorder.run.site_epoch());
        self.stack.set_root(self.recorder.run.root_outcome());
        self.recorder.close_migrated_scopes(self.stack);
        self.stay_general_if_unusual();
    }

    pub fn open_unrecorded(&mut self, outcome: Outcome, site: Head) -> Token {
        let token = self.stack.push(outcome, site).token();
        self.stay_general_if_unusual();
        token
    }

    fn stay_general_if_unusual(&mut self) {
        if !self.stack.is_usual() || Run::is_paused() {
            self.generation |= NOT_FAST;
        }
    }

    /// Enters the thread, and first makes it part of the current run if need be. The caller must
    /// then call [`Self::catch_up`].
    pub fn new() -> Result<Self, NotEntered> {
        if let Some(thread) = Self::if_ready() {
            if thread.recorder.writer.is_none() && thread.recorder.run.pool.has_free() {
                let inside = InLibrary::enter();
                thread.recorder.take_buffer(owner(&inside), &inside);
            }
            return Ok(thread);
        }
        match slot::get().addr() {
            IN_LIBRARY => Err(NotEntered::Ignored),
            EXITED => Err(NotEntered::Lost(Loss::NoRing)),
            _ if Thread::current().is_some_and(Thread::is_busy) => {
                Err(NotEntered::Lost(Loss::Reentered))
            }
            _ => {
                Run::with_current(join).unwrap_or(Err(NotEntered::Ignored))?;
                Self::if_ready().ok_or(NotEntered::Ignored)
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
    fn leave(&self, inside: &InLibrary) {
        // SAFETY: no hook is inside.
        let recorder = (!self.is_busy()).then(|| unsafe { self.take_recorder() });
        if let Some(recorder) = recorder.flatten() {
            recorder.leave(inside);
        }
    }

    /// # Safety
    /// No hook that is inside the thread ever goes on.
    unsafe fn take_recorder(&self) -> Option<ThreadRecorder> {
        let is_set = self.gate.swap(BLANK, Relaxed) != BLANK;
        // SAFETY: the recorder was initialised and is not in use; the gate now says it is gone.
        is_set.then(|| unsafe { (*self.recorder.get()).assume_init_read() })
    }

    /// # Safety
    /// The thread never runs another hook with these pages.
    unsafe fn free(pages: *mut ()) -> Option<ThreadRecorder> {
        let thread = Self::at(pages)?;
        // SAFETY: the caller gives them up.
        unsafe {
            let recorder = thread.take_recorder();
            os::memory::free(NonNull::from(thread));
            recorder
        }
    }
}

/// How the pool frees the calling thread's state, if the thread ends without an exit hook.
fn owner(inside: &InLibrary) -> OwnerThread {
    unsafe fn free(pages: *mut ()) {
        // SAFETY: the pool calls this only once the thread has ended.
        drop(unsafe { Thread::free(pages) });
    }
    // SAFETY: a thread that frees its pages gives its buffer back too.
    unsafe { OwnerThread::this_thread(inside.saved(), free) }
}

/// Makes the calling thread, which is not inside a hook, part of `run`.
fn join(run: &Arc<Run>) -> Result<(), NotEntered> {
    let mut inside = InLibrary::enter();
    if inside.saved().addr() == UNUSED {
        let armed = EXIT_HOOK
            .get()
            .is_some_and(|hook| hook.arm(FIRST_ROUND).is_ok());
        let pages = armed.then(|| take_pages(&mut inside)).flatten();
        pages.ok_or(NotEntered::Lost(Loss::NoRing))?;
    }
    let thread = Thread::at(inside.saved()).ok_or(NotEntered::Ignored)?;
    // A signal handler may have joined for us before signals were blocked.
    if epoch_of(thread.gate.load(Relaxed)) != run.epoch {
        thread.leave(&inside);
        let mut recorder = ThreadRecorder::new(run.clone());
        recorder.take_buffer(owner(&inside), &inside);
        // SAFETY: the gate is `BLANK` and hooks are off, so nothing else borrows the state.
        unsafe {
            (*thread.recorder.get()).write(recorder);
            (*thread.stack.get()).reset(run.epoch);
        }
        thread.gate.store(run.epoch, Relaxed);
    }
    Ok(())
}

/// Gives a thread that has no state a blank one, until [`give_up_pages`].
fn take_pages(inside: &mut InLibrary) -> Option<()> {
    let pages = os::memory::allocate(size_of::<Thread>())?;
    // SAFETY: the pages are zeroed, which is a blank `Thread`, and stay while the slot has them.
    unsafe { inside.replace_saved(pages.as_ptr().cast()) };
    Thread::at(inside.saved()).map(|thread| thread.wipe_on_fork(true))
}

/// Calls `hook`. A thread whose exit hook has run gets a new state for that long, and so a new id.
pub fn even_after_exit(hook: impl FnOnce()) {
    if slot::get().addr() != EXITED {
        return hook();
    }
    let _signals = SignalGuard::block();
    take_pages(&mut InLibrary::enter());
    hook();
    give_up_pages();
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
        let _signals = SignalGuard::block();
        thread.catch_up();
    }
    give_up_pages();
}

fn give_up_pages() {
    let mut inside = InLibrary::enter();
    let exited = ptr::without_provenance_mut(EXITED);
    // SAFETY: the slot gets a marker. It held the only pointer to the pages, but for the pool's,
    // which `leave` clears while this thread still lives.
    if let Some(recorder) = unsafe { Thread::free(inside.replace_saved(exited)) } {
        recorder.leave(&inside);
    }
}

/// The calling thread's id, if it has joined `run` and is not inside a hook. Async-signal-safe.
pub fn tid_in(run: &Run) -> Option<u64> {
    let thread = Thread::current().filter(|it| epoch_of(it.gate.load(Relaxed)) == run.epoch)?;
    // SAFETY: the gate holds an epoch, so the recorder is initialised and nobody is inside.
    Some(unsafe { (*thread.recorder.get().cast::<ThreadRecorder>()).tid })
}

/// Lets go of the calling thread's run, so that it can be unmapped.
pub fn leave_run(inside: &InLibrary) {
    if let Some(thread) = Thread::at(inside.saved()) {
        thread.leave(inside);
    }
}

/// Around a fork, which may come from a signal handler and so return into a hook in the child.
pub fn keep_thread_through_fork(keeps: bool) {
    if let Some(thread) = Thread::current() {
        thread.wipe_on_fork(!keeps);
    }
}

/// Turns the parent's run off, and lets an interrupted hook finish harmlessly.
///
/// # Safety
/// This is a forked child, and has started no run of its own.
pub unsafe fn forget_in_child(inside: &InLibrary) {
    // SAFETY: the contract is the same.
    unsafe { Run::forget_in_child() };
    if let Some(thread) =
        Thread::at(inside.saved()).filter(|thread| thread.gate.load(Relaxed) != BLANK)
    {
        // SAFETY: the recorder is initialised, and its run and writer change only with signals blocked.
        let ThreadRecorder { run, writer, .. } =
            unsafe { (*thread.recorder.get()).assume_init_ref() };
        run.file
            .cover_in_child(writer.as_ref().map(|writer| writer.producer().index()));
    }
}
