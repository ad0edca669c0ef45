//! The panels of bars: the threads' scopes, and spans in their lanes.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::panel::{HEADING_WIDTH, Panel};
use super::site_colours::{SiteColours, bars, key_of};
use super::time_axis::TimeAxis;
use crate::abbreviations::Abbreviations;
use crate::picture::palette::{
    BACKGROUND, Colour, FAINT, FRAME, GRID, ORANGE, PURPLE, RED, TEXT, bar_colours,
};
use crate::picture::{Align, Area, Axis, Canvas, Font, Heading, LINE, Legend, Pen, Swatch, Tick};
use crate::timeline::{Ending, LaneSet, Role, Row, Slice, Values};
use scopestats_model::Catalog;

/// Rows shrink from this height until they fit. Below the second, bars have no text or border.
const ROW: f32 = 20.0;
const LEGIBLE_ROW: f32 = 11.0;
/// The least distance between two labels on the left, and the most that one takes.
const LABEL_PITCH: f32 = 13.0;
const LABEL_WIDTH: f32 = 150.0;
const LEAST_TEXT: f32 = 24.0;
/// A name that is cut shorter than this says nothing.
const FEWEST_CHARACTERS: usize = 5;
/// What a name takes in a key that has no room for whole ones.
const SHORT_NAME: f32 = 220.0;
/// The most threads whose names are too long for the left side, and are written out in the key.
const MAX_SPELLED: usize = 16;
const GAP: Colour = RED.faded(0.28);
const LINK: Pen = Pen::solid(FAINT, 1.0);

/// The colour and the name of the border that marks an ending.
fn mark(ending: Ending) -> Option<(Colour, &'static str)> {
    match ending {
        Ending::Whole => None,
        Ending::Unwound => Some((ORANGE, "unwound")),
        Ending::BeginLost | Ending::EndLost => Some((PURPLE, "begin or end lost")),
        Ending::Cancelled => Some((ORANGE, "cancelled")),
        Ending::Failed => Some((RED, "failed")),
        Ending::Open => Some((RED, "left open")),
    }
}

/// The rows that have a height. Gaps are drawn over them.
fn stacked(set: &LaneSet) -> impl Iterator<Item = &Row> {
    set.rows.iter().filter(|row| row.role != Role::Gaps)
}

struct BarRows<'a> {
    sets: Vec<&'a LaneSet>,
    /// The first row of each thread or lane, and then the number of rows.
    tops: Vec<usize>,
    catalog: &'a Catalog,
    colours: &'a SiteColours,
    abbreviations: Abbreviations<'a>,
}

/// `sets` are threads, or else one set of lanes. The plot and its key are no higher than `room`.
pub fn panel<'a>(
    sets: &[(&str, &'a LaneSet)],
    catalog: &'a Catalog,
    colours: &'a SiteColours,
    room: f32,
) -> Panel<'a> {
    let (mut tops, mut names, mut rows) = (Vec::new(), Vec::new(), 0);
    let mut too_long = Vec::new();
    for &(name, set) in sets {
        if let Some(tid) = set.tid {
            // Without threads, the panel's title says it all.
            let name = if tid == 0 && sets.len() == 1 {
                ""
            } else {
                name
            };
            tops.push(rows);
            if Font::LABEL.width(name) <= LABEL_WIDTH {
                names.push(name.to_owned());
            } else {
                names.push(format!("Thread {tid}"));
                too_long.push(format!("Thread {tid} is {name}"));
            }
        }
        let first = rows;
        for row in stacked(set) {
            if row.role == Role::Lane {
                names.push(format!("lane {}", tops.len() + 1));
                tops.push(rows);
            } else if row.role == Role::Starts {
                names.push("end unknown".to_owned());
                tops.push(rows);
            }
            rows += 1;
        }
        rows = rows.max(first + 1);
    }
    let title = match sets[0] {
        (_, LaneSet { tid: Some(1..), .. }) => "Threads",
        (name, _) => name,
    };
    let sets: Vec<_> = sets.iter().map(|it| it.1).collect();
    let sites: BTreeSet<_> = (sets.iter().flat_map(|set| bars(set).map(|it| it.site))).collect();
    let abbreviations = Abbreviations::new(sites.iter().map(|&it| catalog.site(it).title()));
    let legend = marks(&sets);
    let head = |key: &Legend| Heading::new(title, &[key, &legend], HEADING_WIDTH).height();
    let mut key = key_of(&sets, colours, |site| catalog.site(site).title().to_owned());
    for name in too_long.into_iter().take(MAX_SPELLED) {
        key.add(Swatch::None, name);
    }
    if head(&key) > room / 2.0 {
        key = key_of(&sets, colours, |site| {
            let name = catalog.site(site).title();
            Font::LABEL.fit(name, abbreviations.of(name), SHORT_NAME)
        });
    }

    let height = (room - head(&key)).clamp(LINE, ROW * rows as f32);
    let pitch = height / rows as f32;

    let mut free_from = 0.0;
    let tick = |(&top, label): (&usize, String)| {
        let y = (top as f32 + 0.5) * pitch;
        (y >= free_from).then(|| {
            free_from = y + LABEL_PITCH;
            let at = top as f64 + 0.5;
            Tick { at, label }
        })
    };
    let y = Axis {
        from: rows as f64,
        to: 0.0,
        ticks: tops.iter().zip(names).filter_map(tick).collect(),
    };
    tops.push(rows);
    let lanes = BarRows {
        sets,
        tops,
        catalog,
        colours,
        abbreviations,
    };
    Panel {
        title: title.to_owned(),
        legend,
        key,
        y,
        height,
        has_time_labels: true,
        draw: Box::new(move |canvas, plot, scale| lanes.draw(canvas, plot.area, scale)),
    }
}

/// Names the marks that occur.
fn marks(sets: &[&LaneSet]) -> Legend {
    let mut legend = Legend::default();
    let set = sets[0];
    if let Some(lead) = set
        .lead
        .filter(|_| bars(set).any(|it| lead_of(set, it) > 0))
    {
        let name = &set.details[lead].name;
        legend.add(
            Swatch::Block(paler(bar_colours()[0])),
            format!("until {name}"),
        );
        legend.add(Swatch::Block(bar_colours()[0]), "after it");
    }
    let are_joined = |pair: &[Slice]| strand_of(set, &pair[0]) == strand_of(set, &pair[1]);
    if let Some(strand) = set.strand
        && (set.rows.iter()).any(|row| row.slices.windows(2).any(are_joined))
    {
        legend.add(
            Swatch::Line(LINK),
            format!("same {}", set.details[strand].name),
        );
    }
    let has = |role| (sets.iter().flat_map(|set| &set.rows)).any(|row| row.role == role);
    if has(Role::Tasks) {
        legend.add(Swatch::Block(FAINT), "tasks");
    }
    if has(Role::Gaps) {
        legend.add(Swatch::Block(GAP), "records dropped");
    }
    let endings = sets.iter().flat_map(|set| bars(set)).map(|it| it.ending);
    let marks: BTreeMap<_, _> = endings.filter_map(mark).map(|it| (it.1, it.0)).collect();
    for (name, colour) in marks {
        legend.add(Swatch::Border(colour), name);
    }
    legend
}

fn paler(colour: Colour) -> Colour {
    colour.mixed(BACKGROUND, 0.6)
}

/// How many nanoseconds at the slice's start are drawn paler.
fn lead_of(set: &LaneSet, slice: &Slice) -> u64 {
    match set.lead.map(|it| &set.details[it].values) {
        Some(Values::Numbers(times, _)) if slice.count == 1 => times[slice.detail as usize] as u64,
        _ => 0,
    }
}

fn strand_of<'a>(set: &'a LaneSet, slice: &Slice) -> Option<&'a str> {
    match &set.details[set.strand?].values {
        Values::Texts(texts) => Some(&texts[slice.detail as usize]),
        _ => None,
    }
}

/// The colour that each strand took when it was first met. Neighbours in a row then differ.
type Strands<'a> = HashMap<&'a str, Colour>;

impl BarRows<'_> {
    fn draw(&self, canvas: &mut Canvas, area: Area, scale: &TimeAxis) {
        let rows = self.tops.last().copied().unwrap_or(1);
        let band = |from: usize, to: usize| {
            let [top, bottom] = [from, to].map(|it| it as f32 * area.height() / rows as f32);
            Area::new([area.left, area.top + top], [area.right, area.top + bottom])
        };
        for pair in self.tops.windows(2).skip(1).step_by(2) {
            let stripe = band(pair[0], pair[1]);
            if stripe.height() >= 2.0 {
                canvas.fill(stripe, GRID.faded(0.6));
            }
        }

        let (mut strands, mut next) = (Strands::default(), 0);
        for set in &self.sets {
            let first = next;
            for row in stacked(set) {
                let mut area = band(next, next + 1);
                let inset = (area.height() / 8.0).min(2.0) * f32::from(area.height() >= 3.0);
                (area.top, area.bottom) = (area.top + inset, area.bottom - inset);
                let mut painter = RowPainter {
                    lanes: self,
                    set,
                    canvas,
                    area,
                    scale,
                    is_legible: area.height() + 2.0 * inset >= LEGIBLE_ROW,
                };
                match row.role {
                    Role::Tasks => painter.tasks(&row.slices),
                    _ => painter.bars(&row.slices, &mut strands),
                }
                next += 1;
            }
            next = next.max(first + 1);
            let gaps = set.rows.iter().filter(|row| row.role == Role::Gaps);
            for gap in gaps.flat_map(|row| &row.slices) {
                canvas.fill(across(band(first, next), gap, scale), GAP);
            }
        }
    }
}

/// The part of `row` that `slice` takes.
fn across(row: Area, slice: &Slice, scale: &TimeAxis) -> Area {
    let [left, right] = [slice.start, slice.end].map(|time| scale.x(row, time));
    Area { left, right, ..row }
}

/// Draws one row.
struct RowPainter<'a, 'b> {
    lanes: &'b BarRows<'a>,
    set: &'a LaneSet,
    canvas: &'b mut Canvas,
    area: Area,
    scale: &'b TimeAxis,
    is_legible: bool,
}

impl<'a> RowPainter<'a, '_> {
    /// Leaves out each slice that would only paint the same pixel as the one before it.
    fn visible<'s>(&self, slices: &'s [Slice]) -> Vec<(&'s Slice, Area)> {
        let placed = (slices.iter()).map(|it| (it, across(self.area, it, self.scale)));
        let mut painted_to = f32::MIN;
        let adds = |(_, bar): &(_, Area)| {
            let adds = bar.right >= painted_to + 0.25;
            painted_to = if adds { bar.right } else { painted_to };
            adds
        };
        placed.filter(adds).collect()
    }

    fn tasks(&mut self, tasks: &[Slice]) {
        let inset = self.area.height() / 4.0;
        for (_, tick) in self.visible(tasks) {
            let (top, bottom) = (tick.top + inset, tick.bottom - inset);
            (self.canvas).fill(
                Area::new([tick.left - 0.5, top], [tick.right + 0.5, bottom]),
                FAINT,
            );
        }
    }

    fn bars(&mut self, slices: &[Slice], strands: &mut Strands<'a>) {
        let (palette, mut previous) = (bar_colours(), None);
        for (slice, mut bar) in self.visible(slices) {
            let strand = strand_of(self.set, slice);
            let fresh = palette[strands.len() % palette.len()];
            let colour = match strand {
                // Colours here would suggest the wrong conversations in the other panel.
                Some(_) if self.set.trees.is_none() => FRAME,
                Some(strand) => *strands.entry(strand).or_insert(fresh),
                None => self.lanes.colours.of_site(slice.site).unwrap_or(FRAME),
            };
            if let Some((_, end)) = previous.filter(|it: &(_, f32)| Some(it.0) == strand)
                && bar.height() >= 2.0
            {
                let y = bar.top.midpoint(bar.bottom);
                self.canvas.line(&[[end, y], [bar.left, y]], LINK);
            }
            // A thin gap separates the bar from the next.
            bar.right -= f32::from(bar.width() >= 3.0) * 0.5;
            previous = strand.zip(Some(bar.right));
            self.canvas.fill(bar, colour);
            let lead = lead_of(self.set, slice);
            if lead > 0 {
                let right = self.scale.x(self.area, slice.start.saturating_add(lead));
                let right = right.min(bar.right);
                self.canvas.fill(Area { right, ..bar }, paler(colour));
            }
            if self.is_legible && bar.width() >= LEAST_TEXT {
                self.name(slice, strand, bar);
            }
        }
        // Borders are drawn last, so that no neighbour hides one.
        for slice in slices {
            if let Some((colour, _)) = mark(slice.ending) {
                let bar = across(self.area, slice, self.scale);
                self.canvas.border(bar, colour);
            }
        }
    }

    fn name(&mut self, slice: &Slice, strand: Option<&str>, bar: Area) {
        let site = self.lanes.catalog.site(slice.site).title();
        let font = Font::new((bar.height() - 0.5).min(10.0), TEXT);
        let room = bar.width() - 8.0;
        let text = match strand {
            Some(strand) => {
                let short = shortened(strand);
                let whole = format!("{short}  {site}");
                if font.width(&whole) <= room {
                    whole
                } else {
                    font.fit(short, &[], room)
                }
            }
            None => font.fit(site, self.lanes.abbreviations.of(site), room),
        };
        let at = [bar.left + 4.0, bar.top.midpoint(bar.bottom)];
        if !text.ends_with('…') || text.chars().count() >= FEWEST_CHARACTERS {
            self.canvas.text(&text, at, Align::Left, font);
        }
    }
}

/// The first part of a UUID is enough to tell it from the others.
fn shortened(id: &str) -> &str {
    match id.split_once('-') {
        Some((first, rest)) if (first.len(), rest.len()) == (8, 27) => first,
        _ => id,
    }
}
