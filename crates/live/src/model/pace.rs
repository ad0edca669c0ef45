//! When a request sends a picture, and when it ends.

use std::time::{Duration, Instant};

/// A request then ends with its batch, so that the browser can give the connection to another tab.
const TURN: Duration = Duration::from_secs(1);
/// A slow first batch is shown from then on, as far as it has got.
const FIRST_PICTURE: Duration = Duration::from_millis(25);
const BETWEEN_PICTURES: Duration = Duration::from_millis(100);
/// Pictures take at most one part of the time, and simulating takes so many.
const WORK_FOR_A_PICTURE: u32 = 4;

pub struct Pace {
    start: Instant,
    next_picture: Instant,
}

impl Pace {
    pub fn new() -> Self {
        let start = Instant::now();
        Self {
            start,
            next_picture: start + FIRST_PICTURE,
        }
    }

    pub fn is_turn_over(&self) -> bool {
        self.start.elapsed() >= TURN
    }

    pub fn is_picture_due(&self) -> bool {
        Instant::now() >= self.next_picture
    }

    pub fn picture<T>(&mut self, make: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let made = make();
        let pause = BETWEEN_PICTURES.max(WORK_FOR_A_PICTURE * start.elapsed());
        self.next_picture = Instant::now() + pause;
        made
    }
}
