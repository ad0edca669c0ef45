//! One compiled sort for all lists that are sorted once for each result.
//!
//! The standard sorts are compiled again for each type and each comparison, to several KiB each.
//! That pays only where there is an element for each record.

use std::cmp::Ordering;

/// Both sorts are stable.
pub trait SortRows<T> {
    fn sort_rows_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn sort_rows_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.sort_rows_by(|one, other| key(one).cmp(&key(other)));
    }
}

impl<T> SortRows<T> for [T] {
    fn sort_rows_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let order = order(self.len(), &|one, other| compare(&self[one], &self[other]));
        arrange(order, &mut |one, other| self.swap(one, other));
    }
}

/// For each place, the index of the element that belongs there.
fn order(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..count);
    order.sort_by(|&one, &other| compare(one, other));
    order
}

/// Follows each cycle of `order` once.
fn arrange(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut order[place], place);
            if source == start {
                break;
            }
            swap(place, source);
            place = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_list_sorts_as_the_stable_standard_sort_does() {
        for length in 0..=5 {
            for digits in 0..5_u32.pow(length) {
                let row = |place| (digits / 5_u32.pow(place) % 5, place);
                let mut rows = Vec::from_iter((0..length).map(row));
                let mut expected = rows.clone();
                rows.sort_rows_by_key(|it| it.0);
                expected.sort_by_key(|it| it.0);
                assert_eq!(rows, expected);
            }
        }
    }
}
