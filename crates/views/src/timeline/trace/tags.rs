//! The tags of a run's slices.

use std::mem;

use crate::timeline::{Detail, Plot, Slice, Track, Values};

/// By [`Slice::detail`]. The first is the empty one, for all slices without a tag.
#[derive(Clone)]
pub struct Tags(Vec<String>);

impl Default for Tags {
    fn default() -> Self {
        Self(vec![String::new()])
    }
}

impl Tags {
    pub fn put(&mut self, slice: &mut Slice, tag: String) {
        slice.detail = if tag.is_empty() {
            0
        } else {
            self.0.len() as u32
        };
        self.0.extend(Some(tag).filter(|it| !it.is_empty()));
    }

    /// Moves these slices' tags into a table of their own.
    pub fn take<'a>(&mut self, slices: impl Iterator<Item = &'a mut Slice>) -> Self {
        let mut taken = Self::default();
        if self.0.len() > 1 {
            slices.for_each(|it| taken.put(it, mem::take(&mut self.0[it.detail as usize])));
        }
        taken
    }

    /// Gives a track its slices' tags, if they have any.
    pub fn attach(&mut self, track: &mut Track) {
        let Plot::Lanes(set) = &mut track.plot else {
            return;
        };
        let Self(texts) = self.take(set.rows.iter_mut().flat_map(|row| &mut row.slices));
        if texts.len() > 1 {
            let (name, values) = ("tag".to_owned(), Values::Texts(texts));
            set.details.push(Detail { name, values });
        }
    }
}
