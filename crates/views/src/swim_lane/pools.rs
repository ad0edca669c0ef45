//! The panel of a pool: what its holders had, stacked, and the requests that failed or waited.

use super::charts::{HEIGHT, LIMIT, up_to};
use super::panel::Panel;
use super::site_colours::SiteColours;
use super::time_axis::TimeAxis;
use crate::picture::palette::{Colour, FAINT, FRAME, RED, WARNING};
use crate::picture::{Area, Axis, Canvas, Legend, Pen, PlotArea, Quantity, Swatch, ceiling};
use crate::timeline::pools::{BANDS, MarkKind};
use crate::timeline::{Group, Pool, curves};
use scopestats_model::Catalog;
use scopestats_model::units::{amount, counted, usage};
use scopestats_text::describe;

const FAILURE: Pen = Pen::solid(RED, 1.25);
const UNSURE: Colour = RED.faded(0.16);
/// The height of the strip at the top, which has the marks.
const STRIP: f32 = 5.0;

/// By band. A holder has the colour of its scopes, and one that has none takes what is left.
fn colours_of(pool: &Pool, of_scopes: &SiteColours) -> [Colour; BANDS + 1] {
    let own = Vec::from_iter(pool.bands.iter().map(|&site| of_scopes.of_site(site)));
    let mut spare = (of_scopes.least_used().into_iter()).filter(|&it| !own.contains(&Some(it)));
    std::array::from_fn(|band| own.get(band).and_then(|it| it.or_else(|| spare.next())))
        .map(|it| it.unwrap_or(FRAME))
}

pub fn panel<'a>(
    name: &str,
    index: usize,
    group: &'a Group,
    catalog: &Catalog,
    of_scopes: &SiteColours,
) -> Panel<'a> {
    let pool = &group.pools.instances[index];
    let colours = colours_of(pool, of_scopes);
    let unit = catalog.resource(pool.resource).unit.as_deref();
    let capacity = pool.capacity.filter(|&it| it > 0 && pool.has_blocks);
    let top = ceiling(pool.peak() as f64, capacity.map(|it| it as f64));
    let limit = capacity.map(|it| it as f64).filter(|&it| it <= top);

    let is_unsure = pool.marks_of(MarkKind::Lost).next().is_some();
    let mut title = name.to_owned();
    if pool.has_blocks {
        let least = if is_unsure { "at least " } else { "" };
        title += &format!(": peak {least}{}", amount(pool.peak(), unit));
    }
    if let Some(capacity) = capacity {
        let share = usage(pool.peak(), capacity, pool.reserved);
        title += &format!(" of {} ({share})", amount(capacity, unit));
    }
    let count = |kind| pool.marks_of(kind).map(|it| it.count).sum::<u64>();
    let mut legend = Legend::default();
    if let failures @ 1.. = count(MarkKind::Failed) {
        legend.add(Swatch::Line(FAILURE), counted(failures, "failure"));
    }
    if let waits @ 1.. = count(MarkKind::Waited) {
        legend.add(Swatch::Block(WARNING), counted(waits, "wait"));
    }
    if is_unsure {
        legend.add(
            Swatch::Block(UNSURE),
            "records were lost, so more may be held",
        );
    }
    if limit.is_some() {
        legend.add(Swatch::Line(LIMIT), "capacity");
    }
    let mut holders = Legend::default();
    for (band, &site) in pool.bands.iter().enumerate() {
        holders.add(Swatch::Block(colours[band]), describe(catalog.site(site)));
    }
    if pool.stacks(&group.pools.paths).any(|it| it.1[BANDS] > 0) {
        holders.add(Swatch::Block(colours[BANDS]), "all others");
    }

    let (y, height) = match pool.has_blocks {
        true => (up_to(top, Quantity::of(unit)), 1.75 * HEIGHT),
        false => {
            let (from, to, ticks) = (0.0, 1.0, Vec::new());
            (Axis { from, to, ticks }, 4.0 * STRIP)
        }
    };
    Panel {
        title,
        legend,
        key: holders,
        y,
        height,
        has_time_labels: false,
        draw: Box::new(move |canvas, plot, scale| {
            // It lies behind the stack, where it can't hide a peak.
            if let Some(first) = pool.marks_of(MarkKind::Failed).next() {
                let x = scale.x(plot.area, pool.time_of(first));
                canvas.line(&[[x, plot.area.top], [x, plot.area.bottom]], FAILURE);
            }
            if pool.has_blocks {
                draw_stack(canvas, plot, scale, (pool, colours), group);
            }
            if let Some(level) = limit {
                canvas.line(&[plot.x.from, plot.x.to].map(|x| plot.at(x, level)), LIMIT);
            }
            draw_marks(canvas, plot.area, scale, pool, group);
        }),
    }
}

/// Each step is at least a pixel wide, and a pixel shows its highest.
fn draw_stack(
    canvas: &mut Canvas,
    plot: &PlotArea,
    scale: &TimeAxis,
    (pool, colours): (&Pool, [Colour; BANDS + 1]),
    group: &Group,
) {
    let total = |stack: &[u64]| stack.iter().map(|&it| it as f64).sum::<f64>();
    let stacks = pool.stacks(&group.pools.paths);
    let stacks = Vec::from_iter(curves::thin(stacks, scale.pixel(), |it| {
        (it.0, total(&it.1))
    }));
    let ends = stacks.iter().skip(1).map(|it| it.0).chain([group.end]);
    let mut steps = Vec::from_iter(stacks.iter().zip(ends));
    steps.sort_by(|(one, _), (other, _)| total(&one.1).total_cmp(&total(&other.1)));
    for ((start, stack), end) in steps {
        let area = |low, high| {
            let corner = |time, level| plot.at(scale.at(time), level);
            Area::new(corner(*start, low), corner(end, high))
        };
        let mut below = 0.0;
        for (band, &held) in stack.iter().enumerate().filter(|it| *it.1 > 0) {
            canvas.fill(area(below, below + held as f64), colours[band]);
            below += held as f64;
        }
        canvas.fill(area(below, below), FAINT);
    }
}

fn draw_marks(canvas: &mut Canvas, area: Area, scale: &TimeAxis, pool: &Pool, group: &Group) {
    let x = |time: u64| scale.x(area, time.max(group.start));
    let across = |from, to, bottom| Area::new([x(from), area.top], [x(to), bottom]);
    if let Some(lost) = pool.marks_of(MarkKind::Lost).next() {
        canvas.fill(across(pool.time_of(lost), group.end, area.bottom), UNSURE);
    }
    for wait in pool.marks_of(MarkKind::Waited) {
        let end = pool.time_of(wait);
        let length = if group.untimed { 0 } else { wait.waited_ns };
        canvas.fill(
            across(end.saturating_sub(length), end, area.top + STRIP),
            WARNING,
        );
    }
    for failure in pool.marks_of(MarkKind::Failed) {
        let time = pool.time_of(failure);
        canvas.fill(
            across(time, time, area.top + STRIP).grown(FAILURE.width),
            RED,
        );
    }
}
