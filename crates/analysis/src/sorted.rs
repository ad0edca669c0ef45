//! A sorted list that takes little more memory than its items. A B-tree takes twice as much.

/// Small enough to shift quickly.
const MAX_CHUNK: usize = 256;

pub trait Keyed {
    type Key: Ord + Copy;

    fn key(&self) -> Self::Key;
}

/// Items with equal keys stay in the order in which they came.
#[derive(Clone)]
pub struct SortedList<T> {
    /// None is empty.
    chunks: Vec<Vec<T>>,
    len: usize,
}

/// An item's chunk and its index there, until the list next changes.
#[derive(Clone, Copy)]
pub struct Position(usize, usize);

impl<T> Default for SortedList<T> {
    fn default() -> Self {
        Self {
            chunks: Vec::new(),
            len: 0,
        }
    }
}

impl<T: Keyed> SortedList<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.chunks.iter().flatten()
    }

    pub fn first_from(&self, key: T::Key) -> Option<(Position, &T)> {
        let Position(chunk, index) = self.boundary(|it| it < key);
        self.at(Position(chunk, index))
            .or_else(|| self.at(Position(chunk + 1, 0)))
    }

    pub fn last_until(&self, key: T::Key) -> Option<(Position, &T)> {
        let Position(chunk, index) = self.boundary(|it| it <= key);
        self.at(Position(chunk, index.checked_sub(1)?))
    }

    pub fn insert(&mut self, item: T) {
        let Position(number, index) = self.boundary(|it| it <= item.key());
        if self.chunks.is_empty() {
            self.chunks.push(Vec::new());
        }
        let chunk = &mut self.chunks[number];
        if chunk.len() == chunk.capacity() {
            chunk.reserve_exact(slack(chunk.len()));
        }
        chunk.insert(index, item);
        self.len += 1;
        if chunk.len() > MAX_CHUNK {
            let upper = chunk.split_off(MAX_CHUNK / 2);
            chunk.shrink_to_fit();
            self.chunks.insert(number + 1, upper);
        }
    }

    pub fn remove(&mut self, Position(number, index): Position) -> T {
        let item = self.chunks[number].remove(index);
        self.len -= 1;
        self.compact(number);
        item
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&T) -> bool) {
        for number in (0..self.chunks.len()).rev() {
            self.chunks[number].retain(&mut keeps);
            self.compact(number);
        }
        self.len = self.chunks.iter().map(Vec::len).sum();
    }

    /// Joins a chunk that has shrunk to the next, or gives back its room.
    fn compact(&mut self, number: usize) {
        let len = self.chunks[number].len();
        if len == 0 {
            self.chunks.remove(number);
            return;
        }
        if (self.chunks.get(number + 1)).is_some_and(|next| len + next.len() <= MAX_CHUNK / 2) {
            let next = self.chunks.remove(number + 1);
            self.chunks[number].extend(next);
        }
        let chunk = &mut self.chunks[number];
        if chunk.capacity() > chunk.len() + 2 * slack(chunk.len()) {
            chunk.shrink_to_fit();
        }
    }

    /// The place just after the last item whose key `is_before`, in that item's chunk.
    fn boundary(&self, is_before: impl Fn(T::Key) -> bool) -> Position {
        let following = (self.chunks).partition_point(|chunk| is_before(chunk[0].key()));
        let number = following.saturating_sub(1);
        let chunk = self.chunks.get(number).map_or(&[][..], Vec::as_slice);
        Position(number, chunk.partition_point(|it| is_before(it.key())))
    }

    fn at(&self, position: Position) -> Option<(Position, &T)> {
        Some((position, self.chunks.get(position.0)?.get(position.1)?))
    }
}

/// How many items a chunk grows by.
fn slack(len: usize) -> usize {
    len / 8 + 2
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    impl Keyed for (u16, usize) {
        type Key = u16;

        fn key(&self) -> u16 {
            self.0
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 8, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_agrees_with_a_vector_and_wastes_little(
            steps in prop::collection::vec((0..1000u16, 0..300u16), 4000),
        ) {
            let (mut list, mut model) = (SortedList::default(), Vec::<(u16, usize)>::new());
            for (serial, (action, key)) in steps.into_iter().enumerate() {
                let from = model.partition_point(|it| it.0 < key);
                let after = model.partition_point(|it| it.0 <= key);
                prop_assert_eq!(list.first_from(key).map(|it| it.1), model.get(from));
                prop_assert_eq!(list.last_until(key).map(|it| it.1), model[..after].last());
                match (action, list.first_from(key)) {
                    (0, _) => {
                        list.retain(|it| it.1 % 5 == 0);
                        model.retain(|it| it.1 % 5 == 0);
                    }
                    (1..300, Some((position, _))) => {
                        prop_assert_eq!(list.remove(position), model.remove(from));
                    }
                    _ => {
                        list.insert((key, serial));
                        model.insert(after, (key, serial));
                    }
                }
                let room: usize = list.chunks.iter().map(Vec::capacity).sum();
                prop_assert!(list.len() == model.len() && room <= model.len() * 4 / 3 + 16);
            }
            prop_assert!(list.iter().eq(&model));
        }
    }
}
