//! The names of a panel's colours and marks.

use crate::picture::{Canvas, Font, PlotArea, Swatch};

/// What a swatch and the gaps around it take.
const SWATCH: f32 = 39.0;

#[derive(Clone, Default)]
pub struct Legend(Vec<(Swatch, String)>);

impl Legend {
    pub fn add(&mut self, swatch: Swatch, name: impl Into<String>) {
        self.0.push((swatch, name.into()));
    }

    /// Splits the legend into as few lines as fit in `room`, with at least `fewest` names on each.
    pub fn wrapped(self, room: f32, fewest: usize) -> Vec<Self> {
        let lines = |count: usize| self.0.chunks(count).map(|it| Self(it.to_vec()));
        let fits = |&count: &usize| lines(count).all(|line| line.width() <= room);
        lines((fewest..=self.0.len()).rfind(fits).unwrap_or(fewest)).collect()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, name)| name.as_str())
    }

    pub fn width(&self) -> f32 {
        self.names().map(|it| SWATCH + Font::LABEL.width(it)).sum()
    }

    pub fn followed_by(&self, other: Self) -> Self {
        Self(self.0.iter().cloned().chain(other.0).collect())
    }

    /// Draws on the line above `plot`, after `title`. The longest names are cut until all fit.
    pub fn draw(&self, canvas: &mut Canvas, plot: &PlotArea, title: &str) {
        let font = Font::LABEL;
        let mut widths: Vec<_> = self.names().map(|name| font.width(name)).collect();
        widths.sort_by(f32::total_cmp);
        let for_title = Font::HEADING
            .width(title)
            .min(plot.area.width() - self.width().min(plot.area.width() / 2.0));
        let mut left = plot.area.width() - for_title - SWATCH * widths.len() as f32;
        let mut room = f32::MAX;
        for (index, width) in widths.iter().enumerate() {
            let share = left / (widths.len() - index) as f32;
            if *width > share {
                room = share;
                break;
            }
            left -= width;
        }
        let fitted = |(swatch, name): &(Swatch, String)| (*swatch, font.fit(name, room));
        let entries: Vec<_> = self.0.iter().map(fitted).collect();
        plot.heading(canvas, title, &entries);
    }
}
