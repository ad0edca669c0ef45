//! A thread that does jobs for a sink, one after another.
//!
//! It is started with the run, even if it may never be needed, since starting a thread calls the
//! host's `malloc`, whose lock a waiting hook may hold.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use scopestats_os as os;

struct Queues<J, R> {
    waiting: VecDeque<J>,
    done: VecDeque<R>,
    is_closing: bool,
}

/// The standard library's lock, which allocates nothing. The two threads never wait at once.
struct Channel<J, R> {
    queues: Mutex<Queues<J, R>>,
    changed: Condvar,
}

impl<J, R> Channel<J, R> {
    fn lock_when(&self, is_ready: impl Fn(&Queues<J, R>) -> bool) -> MutexGuard<'_, Queues<J, R>> {
        let queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
        (self.changed.wait_while(queues, |it| !is_ready(it)))
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut Queues<J, R>)) {
        change(&mut self.lock_when(|_| true));
        self.changed.notify_one();
    }

    fn next_job(&self) -> Option<J> {
        (self
            .lock_when(|it| it.is_closing || !it.waiting.is_empty())
            .waiting)
            .pop_front()
    }
}

pub struct Worker<J, R> {
    channel: Arc<Channel<J, R>>,
    thread: Option<os::thread::Handle>,
    /// The jobs that were submitted and not completed.
    pending: usize,
}

impl<J: Send + 'static, R: Send + 'static> Worker<J, R> {
    /// The thread calls `announce` once a result can be had. The caller has signals blocked, and
    /// the thread inherits that.
    pub fn spawn(
        mut work: impl FnMut(J) -> R + Send + 'static,
        announce: impl Fn() + Send + 'static,
    ) -> Option<Self> {
        let channel = Arc::new(Channel {
            queues: Mutex::new(Queues {
                waiting: VecDeque::new(),
                done: VecDeque::new(),
                is_closing: false,
            }),
            changed: Condvar::new(),
        });
        let own = channel.clone();
        let thread = os::thread::spawn(move || {
            os::heap::wait_when_exhausted();
            let _signals = os::signals::SignalGuard::block();
            while let Some(job) = own.next_job() {
                let result = work(job);
                own.change(|queues| queues.done.push_back(result));
                announce();
            }
            // Still under the signal guard.
            drop((own, work, announce));
        });
        Some(Self {
            channel,
            thread: Some(thread.ok()?),
            pending: 0,
        })
    }

    pub fn is_busy(&self) -> bool {
        self.pending > 0
    }

    pub fn submit(&mut self, job: J) {
        self.pending += 1;
        self.channel.change(|queues| queues.waiting.push_back(job));
    }

    /// The oldest job's result, if it is done. Waits for that while more than `most_pending` are pending.
    pub fn complete(&mut self, most_pending: usize) -> Option<R> {
        let is_ready =
            |queues: &Queues<J, R>| self.pending <= most_pending || !queues.done.is_empty();
        let result = self.channel.lock_when(is_ready).done.pop_front()?;
        self.pending -= 1;
        Some(result)
    }
}

impl<J, R> Drop for Worker<J, R> {
    fn drop(&mut self) {
        self.channel.change(|queues| queues.is_closing = true);
        if let Some(thread) = self.thread.take() {
            thread.join();
        }
    }
}
