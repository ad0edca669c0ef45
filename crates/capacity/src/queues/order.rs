//! Plays a queue that loses messages by the order of its calls alone.
//!
//! Losing a message does not hold up its producer, so the puts come as recorded. A smaller queue has
//! a message only while the recorded one had, and then the consumers were busy. If all messages cost
//! alike, they therefore take one each time that they did in the recording. This keeps each of their
//! delays beside the burst that it met, whatever caused it.

use foldhash::HashMap;

use super::held::{Held, Tally};
use super::log::{Event, QueueLog};

/// `events` are the queue's, in order. With `takes_oldest` a free takes whichever message is the
/// oldest, and otherwise its own block, if that was not lost.
pub fn play(
    log: &QueueLog,
    queue: usize,
    events: &[Event],
    takes_oldest: bool,
    size: Option<u64>,
) -> Tally {
    let queue = &log.queues[queue];
    let (mut held, mut tickets) = (Held::new(&queue.rules, size), HashMap::default());
    for event in events {
        let message = event.message();
        if !takes_oldest && log.route(message).was_refused() {
            // Nothing says how long it would have been held.
            held.tally.lost += 1;
        } else if event.is_put() {
            let ticket = held.offer(message, log.route(message).size, queue.full, |_| {});
            tickets.extend(ticket.filter(|_| !takes_oldest).map(|it| (message, it)));
        } else if takes_oldest {
            // If the recorded queue lost it, this one need not.
            if log.route(message).taker().is_some() {
                held.take_oldest();
            }
        } else if let Some(ticket) = tickets.remove(&message) {
            held.take(ticket);
        }
    }
    held.tally
}

/// Whether messages were taken in the order in which they were put.
pub fn is_first_in_first_out(events: &[Event]) -> bool {
    let takes = events.iter().filter(|it| !it.is_put());
    takes.map(|it| it.message()).is_sorted()
}
