//! A run's messages: when each was put into its queue and taken out, and by which threads.

use foldhash::fast::FixedState;
use indexmap::IndexSet;

use scopestats_analysis::ledger::InstanceId;
use scopestats_model::{ABSENT, Rules, SiteId, WhenFull};

/// A queue's times rise strictly, so they also give the order of its calls, even with no clock.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Message {
    pub put: u64,
    /// When it left the queue, or [`ABSENT`].
    pub take: u64,
    pub route: u32,
}

/// What many messages have in common.
#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub struct Route {
    pub queue: u32,
    /// The thread that put them.
    pub thread: u32,
    pub site: SiteId,
    pub size: u64,
    pub fate: Fate,
}

#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub enum Fate {
    /// They never got into the recorded queue.
    Refused,
    /// They stayed in it, or were lost to make room.
    Untaken,
    TakenBy(u32),
}

impl Route {
    #[inline]
    pub fn taker(&self) -> Option<usize> {
        match self.fate {
            Fate::TakenBy(thread) => Some(thread as usize),
            _ => None,
        }
    }

    pub fn was_refused(&self) -> bool {
        self.fate == Fate::Refused
    }

    /// The thread that made this call for one of them, if any did.
    #[inline]
    pub fn caller(&self, event: Event) -> Option<usize> {
        match event.is_put() {
            true => Some(self.thread as usize),
            false => self.taker(),
        }
    }
}

/// The put or the take of a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event(u32);

impl Event {
    pub const NONE: Self = Self(u32::MAX);

    pub fn put(message: usize) -> Self {
        Self(2 * message as u32)
    }

    pub fn take(message: usize) -> Self {
        Self(2 * message as u32 + 1)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn message(self) -> usize {
        self.index() / 2
    }

    pub fn is_put(self) -> bool {
        self.0 & 1 == 0
    }
}

pub struct Queue {
    pub id: InstanceId,
    pub rules: Rules,
    pub full: WhenFull,
    /// The size that it had throughout the run.
    pub capacity: Option<u64>,
    /// The recording has a failure or a wait.
    pub was_full: bool,
    pub has_waits: bool,
    /// Each block was freed by the thread that allocated it.
    pub is_private: bool,
    /// Why it can't be played.
    pub flaw: Option<&'static str>,
}

#[derive(Default)]
pub struct QueueLog {
    pub queues: Vec<Queue>,
    pub messages: Vec<Message>,
    pub routes: IndexSet<Route, FixedState>,
    /// By message, the recorded waits before it was put.
    pub waits: Vec<(u32, u64)>,
    /// Each thread's id.
    pub threads: IndexSet<u64, FixedState>,
    pub lacks_times: bool,
}

impl QueueLog {
    #[inline]
    pub fn route(&self, message: usize) -> &Route {
        &self.routes[self.route_index(message)]
    }

    #[inline]
    pub fn route_index(&self, message: usize) -> usize {
        self.messages[message].route as usize
    }

    pub fn routes(&self) -> impl ExactSizeIterator<Item = &Route> {
        self.routes.iter()
    }

    #[inline]
    pub fn queue_of(&self, message: usize) -> usize {
        self.route(message).queue as usize
    }

    #[inline]
    pub fn time(&self, event: Event) -> u64 {
        let message = &self.messages[event.message()];
        if event.is_put() {
            message.put
        } else {
            message.take
        }
    }

    /// When the call began, which for a put that waited is before its record.
    #[inline]
    pub fn start(&self, event: Event) -> u64 {
        let wait = (self.waits).binary_search_by_key(&event.0, |it| Event::put(it.0 as usize).0);
        (self.time(event)).saturating_sub(wait.map_or(0, |index| self.waits[index].1))
    }

    /// A queue that this thread takes other threads' messages from.
    pub fn emptied_by(&self, tid: u64) -> Option<&Queue> {
        let thread = self.threads.get_index_of(&tid)?;
        let taken = self.routes().filter(|it| it.taker() == Some(thread));
        (taken.map(|it| &self.queues[it.queue as usize])).find(|it| !it.is_private)
    }

    pub fn settle(&mut self, message: usize, fate: Fate) {
        let route = Route {
            fate,
            ..*self.route(message)
        };
        self.messages[message].route = self.routes.insert_full(route).0 as u32;
    }

    /// All events, in the order of their times.
    pub fn events(&self) -> Vec<Event> {
        let both = (0..self.messages.len()).flat_map(|it| [Event::put(it), Event::take(it)]);
        let mut events = Vec::with_capacity(2 * self.messages.len());
        events.extend(both.filter(|&it| self.time(it) != ABSENT));
        events.sort_unstable_by_key(|&it| (self.time(it), it.is_put(), it.0));
        events
    }
}
