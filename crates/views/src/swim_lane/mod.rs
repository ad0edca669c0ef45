//! A timeline as one picture: for each run its health, its lanes and its curves, on one axis.

mod charts;
mod lanes;
mod layout;
mod markers;
mod panel;
mod pools;
mod site_colours;
mod time_axis;

use self::panel::Panel;
use self::site_colours::SiteColours;
use self::time_axis::{TimeAxis, WIDTH};
use crate::picture::palette::{Colour, FAINT, GOOD, RED, TEXT, WARNING};
use crate::picture::{Align, Area, Canvas, Font, LINE, Paragraph, PlotArea};
use crate::timeline::{Group, Timeline};
use scopestats_analysis::Status;
use scopestats_model::Catalog;
use scopestats_model::units::counted;
use scopestats_text::describe;
use scopestats_text::health::{
    evidence, facts, fullest_at_stop, notes, open_times, verdict, whereabouts,
};
use scopestats_text::part;
use scopestats_text::table::Tone;

const MARGIN: f32 = 24.0;
/// The room below a run's last plot, for the labels and the title of its axis.
const FOOT: f32 = 44.0;
/// The height that the runs share, which keeps the file within the 16,384 pixels that viewers open.
const MAX_HEIGHT: f32 = 7800.0;
const MAX_RUNS: usize = 16;
/// The most lines of notes above one run, and above the whole picture.
const MAX_NOTES: usize = 6;

pub struct Picture {
    pub canvas: Canvas,
    /// What there was no room for.
    pub left_out: Vec<String>,
}

/// `status` has the timeline's runs. `unread` says why each missing one could not be read.
pub fn draw(timeline: &Timeline, status: &Status, catalog: &Catalog, unread: &[String]) -> Picture {
    let mut order = status.worst_first();
    let hidden = order.split_off(order.len().min(MAX_RUNS));
    let shown = &Vec::from_iter(order.iter().map(|&run| &timeline.groups[run]))[..];
    let mut left_out = Vec::new();
    let (tone, verdict) = verdict(status);
    let health = format!("Health: {verdict} ({})", facts(status));
    let font = Font::new(Font::TITLE.size, colour_of(tone));
    let mut head = vec![paragraph(font, &health)];
    if !hidden.is_empty() {
        let runs = counted(hidden.len() as u64, "more run");
        left_out.push(format!("no room for {runs}; --html has them"));
    }
    let unread = unread.iter().map(|reason| format!("{reason}; left out"));
    head.extend(note_lines(
        (left_out.iter().cloned().chain(unread)).map(|text| (Tone::Bad, text)),
    ));

    let caveat = status.part.map(|it| (Tone::Warning, part::caveat(it)));
    head.extend(note_lines(caveat.into_iter()));

    let room = MAX_HEIGHT / shown.len().max(1) as f32;
    let colours = SiteColours::of(shown);
    let mut sections = Vec::new();
    for (&index, &group) in order.iter().zip(shown) {
        let mut health = notes(&status.runs[index]);
        // The group's own notes say that the timeline is a selection.
        if let Some(selection) = &status.runs[index].selection_note {
            health.retain(|(_, text)| !text.ends_with(selection));
        }
        let fullest = fullest_at_stop(&status.runs[index]).into_iter();
        let open = (fullest.chain(stopped_inside(status, index))).map(|text| (Tone::Bad, text));
        let own = group.notes.iter().map(|text| (Tone::Plain, text.clone()));
        let unused = layout::unused_note(group).map(|text| (Tone::Plain, text));
        let mut lines = vec![paragraph(Font::new(15.0, TEXT), &group.title)];
        lines.extend(note_lines(
            health.into_iter().chain(open).chain(own).chain(unused),
        ));

        let room = room - height_of(&lines) - 2.0 * LINE - FOOT;
        let (mut panels, spare) = layout::panels(group, catalog, &colours, room);
        if spare > 0 {
            let tracks = counted(spare as u64, "more track");
            let note = format!("no room for {tracks}; --html has them");
            left_out.push(format!("{}: {note}", group.title));
            lines.extend(note_lines([(Tone::Warning, note)].into_iter()));
        }
        if let Some(first) = panels.first_mut() {
            markers::explain(&group.markers, &mut first.legend);
        }
        let scale = TimeAxis::new(group, shown);
        sections.push(RunSection {
            group,
            lines,
            panels,
            scale,
        });
    }

    let height = height_of(&head) + sections.iter().map(RunSection::height).sum::<f32>();
    let mut canvas = Canvas::new(WIDTH, MARGIN + height + 8.0);
    let panels = sections.iter().flat_map(|it| &it.panels);
    let left = MARGIN + panels.map(|it| PlotArea::margin(&it.y)).fold(0.0, f32::max);
    let mut top = write_lines(&mut canvas, &head, MARGIN - LINE / 2.0);
    for section in &sections {
        section.draw(&mut canvas, left, top);
        top += section.height();
    }
    Picture { canvas, left_out }
}

fn colour_of(tone: Tone) -> Colour {
    match tone {
        Tone::Bad => RED,
        Tone::Warning => WARNING,
        Tone::Good => GOOD,
        Tone::Plain | Tone::Strong | Tone::Faint => FAINT,
    }
}

/// Each thread's innermost open scope, the most telling first.
fn stopped_inside(status: &Status, index: usize) -> impl Iterator<Item = String> {
    let (stacks, run) = (status.stacks(index), &status.runs[index]);
    let has_choice = stacks.len() > 1;
    stacks.into_iter().filter_map(move |stack| {
        let scope = stack.scopes.last()?;
        let mut text = format!("{} {}", whereabouts(scope, run.state), describe(scope.site));
        text.extend(open_times(scope, run.state).map(|it| format!(", {it}")));
        let why = evidence(&stack, run).filter(|_| has_choice);
        text.extend(why.map(|it| format!("; it {it}")));
        Some(text)
    })
}

fn paragraph(font: Font, text: &str) -> Paragraph {
    Paragraph::new(text, font, WIDTH - 2.0 * MARGIN)
}

fn note_lines(notes: impl Iterator<Item = (Tone, String)>) -> Vec<Paragraph> {
    let mut notes: Vec<_> = notes.collect();
    if notes.len() > MAX_NOTES {
        let rest = notes.drain(MAX_NOTES - 1..).count();
        notes.push((Tone::Plain, format!("and {rest} more")));
    }
    let line = |(tone, text): &(Tone, String)| paragraph(Font::new(11.5, colour_of(*tone)), text);
    notes.iter().map(line).collect()
}

fn height_of(lines: &[Paragraph]) -> f32 {
    lines.iter().map(Paragraph::height).sum()
}

/// Returns where they end.
fn write_lines(canvas: &mut Canvas, lines: &[Paragraph], top: f32) -> f32 {
    (lines.iter()).fold(top, |top, it| it.draw(canvas, [MARGIN, top], Align::Left))
}

/// The part of the picture that shows one run.
struct RunSection<'a> {
    group: &'a Group,
    lines: Vec<Paragraph>,
    panels: Vec<Panel<'a>>,
    scale: TimeAxis,
}

impl RunSection<'_> {
    fn height(&self) -> f32 {
        let panels: f32 = self.panels.iter().map(Panel::pitch).sum();
        let foot = if self.panels.is_empty() { 0.0 } else { FOOT };
        LINE + height_of(&self.lines) + panels + foot
    }

    fn draw(&self, canvas: &mut Canvas, left: f32, top: f32) {
        let mut top = write_lines(canvas, &self.lines, top + LINE);
        for (index, panel) in self.panels.iter().enumerate() {
            let heading = panel.heading();
            let below = top + heading.height();
            let plot = PlotArea {
                area: Area::new([left, below], [WIDTH - MARGIN, below + panel.height]),
                x: &self.scale.axis,
                y: &panel.y,
            };
            plot.grid(canvas);
            (panel.draw)(canvas, &plot, &self.scale);
            plot.frame(canvas);

            markers::draw(&self.group.markers, canvas, plot.area, &self.scale);
            heading.draw(canvas, plot.area);
            if index + 1 == self.panels.len() {
                plot.label_x(canvas, self.scale.title);
            } else if panel.has_time_labels {
                plot.label_x(canvas, "");
            }
            top += panel.pitch();
        }
    }
}
